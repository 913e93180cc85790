// Reads and writes a file a piece at a time, so that memory does not grow with it.
import * as fs from "node:fs";
import { join } from "node:path";
import { noteGarbage } from "./garbage.ts";
import { PRIVATE_FILE_MODE } from "./private-files.ts";

const PIECE_BYTES = 256 * 1024;

export function* readPieces(descriptor: number, position = 0): Generator<Buffer> {
  for (let at = position; ; ) {
    const buffer = Buffer.allocUnsafe(PIECE_BYTES);
    const length = fs.readSync(descriptor, buffer, 0, PIECE_BYTES, at);
    if (length === 0) return;
    at += length;
    yield buffer.subarray(0, length);
  }
}

/**
 * Texts of whole lines. A last line that is cut is left out, since it may end in half a secret.
 * `file` is a real path: a sandboxed agent may swap in a link, to have us read a file that it cannot.
 */
export function* readWholeLines(file: string): Generator<string> {
  using held = new DisposableStack();
  const flags = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK;
  const descriptor = held.adopt(fs.openSync(file, flags), fs.closeSync);
  const link = `/proc/self/fd/${descriptor}`;
  const opened = fs.existsSync(link) ? fs.readlinkSync(link).replace(/ \(deleted\)$/, "") : file;
  if (opened !== file) throw new Error(`${file} is a link.`);
  let rest: Buffer[] = [];
  for (const piece of readPieces(descriptor)) {
    const end = piece.lastIndexOf("\n") + 1;
    if (end > 0) {
      yield Buffer.concat([...rest, piece.subarray(0, end)]).toString();
      rest = [];
    }
    rest.push(piece.subarray(end));
    noteGarbage(piece.length);
  }
}

/** Writes a private file in one step, under the name that `name` gives for its SHA-256. Returns that digest. */
export function writeTexts(
  directory: string,
  texts: Iterable<string>,
  name: (sha256: string) => string,
): string {
  const draft = join(directory, `.${crypto.randomUUID()}.tmp`);
  using held = new DisposableStack();
  held.defer(() => fs.rmSync(draft, { force: true }));
  const descriptor = held.adopt(fs.openSync(draft, "wx", PRIVATE_FILE_MODE), fs.closeSync);
  const hasher = new Bun.CryptoHasher("sha256");
  for (const text of texts) {
    hasher.update(text);
    fs.writeFileSync(descriptor, text);
  }
  fs.fsyncSync(descriptor);
  const sha256 = hasher.digest("hex");
  fs.renameSync(draft, join(directory, name(sha256)));
  return sha256;
}
