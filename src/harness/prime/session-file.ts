// Prime's daemon drops events while its client is behind, but its session file has every message.
import { closeSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { parseJson } from "../../platform/canonical-json.ts";
import { LineSplitter } from "../../process/lines.ts";
import { type Message, withMessage, withRole } from "../rpc/records.ts";

const CHUNK_BYTES = 256 * 1024;
const MAX_ENTRY_BYTES = 64 * 1024 * 1024;

/** `input` is anything else that the model has yet to answer. */
export type Saved = Message | { role: "input" };

function savedIn(line: string): Saved[] {
  const entry = parseJson(line);
  const message = withMessage.safeParse(entry).data?.message;
  if (message) return [message];
  return withRole.safeParse(entry).data?.message.role === "user" ? [{ role: "input" }] : [];
}

export class SessionFile {
  readonly #lines = new LineSplitter(MAX_ENTRY_BYTES);
  #position = 0;

  /** Subagents save their sessions elsewhere, so the directory has this one file at most. */
  constructor(private readonly directory: string) {}

  /** The messages that were saved since the last call. */
  *read(): Generator<Saved> {
    let descriptor: number | undefined;
    try {
      const name = readdirSync(this.directory).find((entry) => entry.endsWith(".jsonl"));
      if (!name) return;
      descriptor = openSync(join(this.directory, name), "r");
      for (;;) {
        const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
        const length = readSync(descriptor, chunk, 0, CHUNK_BYTES, this.#position);
        if (length === 0) return;
        this.#position += length;
        yield* this.#lines.push(chunk.subarray(0, length)).flatMap(savedIn);
      }
    } catch {
      // What cannot be read may have been anything, so no earlier reply counts as the last.
      yield { role: "input" };
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}
