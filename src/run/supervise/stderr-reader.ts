import type { Session, Step } from "../../harness/adapter.ts";
import type { Redactor } from "../../platform/redaction.ts";

const TAIL_CHARACTERS = 64 * 1024;
/** An adapter reads whole lines, but an endless one must not be held back. */
const MAX_HELD_CHARACTERS = 4096;

/** Passes the harness's stderr on, redacted, and keeps its end for errors. */
export class StderrReader {
  tail = "";
  readonly #decoder = new TextDecoder();
  readonly #redacting: ReturnType<Redactor["stream"]>;
  #held = "";

  constructor(
    private readonly session: Session,
    private readonly take: (step: Step) => void,
    redactor: Redactor,
    private readonly pass: (text: string) => void,
  ) {
    this.#redacting = redactor.stream();
  }

  push(chunk: Uint8Array): void {
    const text = this.#held + this.#redacting.push(this.#decoder.decode(chunk, { stream: true }));
    const lineEnd = text.lastIndexOf("\n") + 1;
    const hold = this.session.readStderr && text.length - lineEnd <= MAX_HELD_CHARACTERS;
    this.#held = hold ? text.slice(lineEnd) : "";
    this.#read(hold ? text.slice(0, lineEnd) : text);
  }

  end(): void {
    this.#read(this.#held + this.#redacting.end());
  }

  #read(text: string): void {
    const shown = this.session.readStderr
      ? text.replace(/[^\n]+\n?|\n/g, (line) => this.#readLine(line))
      : text;
    if (shown === "") return;
    this.tail = (this.tail + shown).slice(-TAIL_CHARACTERS);
    this.pass(shown);
  }

  #readLine(line: string): string {
    const { quiet = false, events = [] } = this.session.readStderr?.(line.trimEnd()) ?? {};
    events.forEach(this.take);
    return quiet ? "" : line;
  }
}
