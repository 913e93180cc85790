// outcomes.jsonl. It can be far larger than memory, so it is read a line at a time.
import { appendFileSync, closeSync, existsSync, openSync, readSync } from "node:fs";
import { open, rename } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import { parseJson } from "../platform/parse-json.ts";
import { directoryError, OUTCOMES, SUPERSEDED } from "./directory.ts";
import {
  OUTCOME_FORMAT,
  type Outcome,
  type StoredOutcome,
  storedOutcomeSchema,
} from "./formats.ts";

const CHUNK_BYTES = 256 * 1024;
const LINES_PER_COLLECTION = 2000;
const LINE_FEED = 0x0a;

const anyVersion = z.object({
  schema: z.string().check(z.startsWith("openprose.matrix-outcome/")),
});

/** Where a line is in the file, in bytes, without its line feed. */
export interface Span {
  offset: number;
  length: number;
}

export interface Line {
  span: Span;
  text: string;
  /** Undefined if the line is damaged, as the last one is when a crash cuts it short. */
  outcome: StoredOutcome | undefined;
}

export class OutcomeReader implements Disposable {
  readonly #path: string;
  readonly #descriptor: number;
  #linesRead = 0;
  #line = Buffer.alloc(0);

  constructor(directory: string) {
    this.#path = join(directory, OUTCOMES);
    this.#descriptor = openSync(existsSync(this.#path) ? this.#path : "/dev/null", "r");
  }

  *lines(): Generator<Line> {
    for (const span of this.#findSpans()) if (span.length > 0) yield this.lineAt(span);
  }

  lineAt(span: Span): Line {
    // Left alone, the garbage collector lets some 40 MB of parsed lines pile up.
    if (++this.#linesRead % LINES_PER_COLLECTION === 0) Bun.gc(true);
    if (span.length > this.#line.length) this.#line = Buffer.allocUnsafe(span.length);
    const length = readSync(this.#descriptor, this.#line, 0, span.length, span.offset);
    const text = this.#line.toString("utf8", 0, length);
    const value = parseJson(text);
    const format = anyVersion.safeParse(value).data?.schema ?? OUTCOME_FORMAT;
    if (format !== OUTCOME_FORMAT) {
      const reason = `${this.#path} holds ${format}, which this version cannot read.`;
      throw directoryError(reason, "Upgrade prose, or name another directory.");
    }
    return { span, text, outcome: storedOutcomeSchema.safeParse(value).data };
  }

  *#findSpans(): Generator<Span> {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    let [offset, position] = [0, 0];
    for (;;) {
      const length = readSync(this.#descriptor, buffer, 0, CHUNK_BYTES, position);
      if (length === 0) break;
      const chunk = buffer.subarray(0, length);
      for (let at = chunk.indexOf(LINE_FEED); at !== -1; at = chunk.indexOf(LINE_FEED, at + 1)) {
        yield { offset, length: position + at - offset };
        offset = position + at + 1;
      }
      position += chunk.length;
    }
    yield { offset, length: position - offset };
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}

export interface OutcomeLog extends AsyncDisposable {
  /** Resolves once the line is on the disk. */
  append(outcome: Outcome): Promise<void>;
}

/**
 * Opens the file for appending, with only the lines whose offsets are in `kept`. The others were
 * paid for too, so they move to superseded.jsonl.
 */
export async function openOutcomeLog(
  directory: string,
  kept: ReadonlySet<number>,
): Promise<OutcomeLog> {
  const draft = join(directory, `.${OUTCOMES}.tmp`);
  const file = await open(draft, "w");
  using reader = new OutcomeReader(directory);
  for (const { span, text } of reader.lines()) {
    appendFileSync(kept.has(span.offset) ? file.fd : join(directory, SUPERSEDED), `${text}\n`);
  }
  await file.datasync();
  await rename(draft, join(directory, OUTCOMES));
  // The rename is on the disk only once the directory is.
  await using parent = await open(directory, "r");
  await parent.sync();
  return {
    append(outcome): Promise<void> {
      appendFileSync(file.fd, `${JSON.stringify(outcome)}\n`);
      return file.datasync();
    },
    [Symbol.asyncDispose]: () => file.close(),
  };
}
