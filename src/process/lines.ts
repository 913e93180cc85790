import { LONG_CHARACTERS } from "../platform/long-text.ts";
import { parseJson } from "../platform/parse-json.ts";
import type { Redactor } from "../platform/redaction.ts";
import { LongLine } from "./long-line.ts";

const LINE_FEED = 0x0a;

export class LineTooLong extends Error {
  constructor(readonly observedBytes: number) {
    super(`a line passed ${observedBytes} bytes`);
  }
}

export interface Line {
  /** Without any string of JSON that is longer than `LONG_CHARACTERS`. */
  text: string;
  /** Undefined if the line is not JSON. */
  value: unknown;
  /** The line's size, where `text` may not tell it. */
  bytes?: number;
}

function parseLine(text: string): Line {
  return { text, value: parseJson(text) };
}

/**
 * Cuts bytes into lines of JSON at LF alone; `readline` would also cut at U+2028 inside strings.
 * A character may arrive in pieces. It takes linear time.
 */
export class LineSplitter {
  #pieces: Uint8Array[] = [];
  #long: LongLine | undefined;
  #heldBytes = 0;

  /** `redactor` is applied to long strings alone. */
  constructor(
    readonly maxLineBytes: number,
    private readonly redactor?: Redactor,
  ) {}

  /** The lines that this chunk completes. Throws LineTooLong. */
  push(chunk: Uint8Array): Line[] {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const [first, last] = [bytes.indexOf(LINE_FEED), bytes.lastIndexOf(LINE_FEED)];
    this.#hold(first === -1 ? bytes : bytes.subarray(0, first));
    if (first === -1) return [];
    const texts = bytes.toString("utf8", first, last).split("\n");
    const lines = texts.map((text, index) => (index === 0 ? this.end() : parseLine(text)));
    if (bytes.length > this.maxLineBytes) {
      for (const text of texts) this.#check(Buffer.byteLength(text));
    }
    this.#hold(bytes.subarray(last + 1));
    return lines;
  }

  /** What follows the last line feed. */
  end(): Line {
    const rest = this.#long
      ? { ...this.#long.end(), bytes: this.#heldBytes }
      : parseLine(Buffer.concat(this.#pieces).toString());
    this.#pieces = [];
    this.#long = undefined;
    this.#heldBytes = 0;
    return rest;
  }

  #hold(piece: Uint8Array): void {
    this.#pieces.push(piece);
    this.#heldBytes += piece.length;
    this.#check(this.#heldBytes);
    if (this.#heldBytes <= LONG_CHARACTERS) return;
    this.#long ??= new LongLine(this.redactor);
    for (const held of this.#pieces.splice(0)) this.#long.push(held);
  }

  #check(lineBytes: number): void {
    if (lineBytes > this.maxLineBytes) throw new LineTooLong(lineBytes);
  }
}
