// The bytes that a checkpoint keeps, as git's blobs in a directory of its own. They are raw: no
// filter and no change of line ends applies.
import {
  closeSync,
  constants,
  fstatSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import { encodePath } from "../platform/file-names.ts";
import { PRIVATE_FILE_MODE, replaceFile } from "../platform/private-files.ts";
import { removeTree } from "../platform/remove-tree.ts";
import { type Entry, isLink, locate, sumSizes, toGitMode } from "./entries.ts";
import type { Git } from "./git.ts";

const CHUNK_BYTES = 1024 * 1024;
const READ_AT_ONCE_BYTES = 32 * CHUNK_BYTES;
/** So many small files are written sooner than git has started. */
const FEW_FILES = 32;
/** Most of what is stored is dropped after the run, so it is not worth compressing. */
const IMPORT = ["-c", "pack.compression=0", "-c", "fastimport.unpackLimit=0", "fast-import"];
const ZLIB_HEAD = Buffer.of(0x78, 0x01);
/** With these, `open` follows no link, and does not wait for the writer of a pipe. */
const PLAIN_READ = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

function* readChunks(descriptor: number, size: number): Generator<Buffer> {
  for (let done = 0; done < size; done += CHUNK_BYTES) {
    // A file that shrinks meanwhile is padded, since git has been told its size.
    const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, size - done));
    readSync(descriptor, chunk, 0, chunk.length, done);
    yield chunk;
  }
}

/** Each entry that can be read, with its bytes. It gets the size that it has now. */
function* readFiles(root: string, entries: Entry[]): Generator<[Entry, Iterable<Buffer>]> {
  for (const entry of entries) {
    const path = locate(root, entry.path);
    const target = isLink(entry) && unlessThrown(() => readlinkSync(path, "buffer"));
    if (target) yield [Object.assign(entry, { size: target.length }), [target]];
    const descriptor = target ? undefined : unlessThrown(() => openSync(path, PLAIN_READ));
    if (descriptor === undefined) continue;
    using _ = { [Symbol.dispose]: () => closeSync(descriptor) };
    const stats = fstatSync(descriptor);
    const { size } = stats;
    if (stats.isFile()) yield [Object.assign(entry, { size }), readChunks(descriptor, size)];
  }
}

/** Writes a loose object, and returns its id. Bun's own deflate has no frame, but node:zlib is slow to load. */
function writeObject(git: Git, type: "blob" | "tree", parts: Buffer[]): string {
  const size = parts.reduce((sum, { length }) => sum + length, 0);
  const object = Buffer.concat([Buffer.from(`${type} ${size}\0`), ...parts]);
  const [id, sum] = [Bun.CryptoHasher.hash(git.hash, object, "hex"), Buffer.alloc(4)];
  sum.writeUInt32BE(Bun.hash.adler32(object));
  const directory = join(git.directory, "objects", id.slice(0, 2));
  mkdirSync(directory, { recursive: true });
  const packed = Buffer.concat([ZLIB_HEAD, Bun.deflateSync(object, { level: 0 }), sum]);
  replaceFile(join(directory, id.slice(2)), packed, PRIVATE_FILE_MODE, false);
  return id;
}

/** A tree with each file under its whole path. `diff-tree` reads it like any other, but it is fit for nothing else. */
export function writeFlatTree(git: Git, files: readonly Entry[]): string {
  const named = files.map((file) => ({ file, name: Buffer.from(encodePath(file.path)) }));
  const parts = named
    .sort((a, b) => a.name.compare(b.name))
    .map(({ file, name }) => [
      Buffer.from(`${toGitMode(file)} `),
      name,
      Buffer.from(`00${file.id}`, "hex"),
    ]);
  return writeObject(git, "tree", parts.flat());
}

/** Stores the files and links as they are now, and gives each its id. One that cannot be read gets none. */
export async function storeBlobs(git: Git, root: string, entries: Entry[]): Promise<void> {
  if (entries.length > FEW_FILES || sumSizes(entries) > CHUNK_BYTES)
    return importBlobs(git, root, entries);
  for (const [entry, chunks] of readFiles(root, entries))
    entry.id = writeObject(git, "blob", [...chunks]);
}

/** As `storeBlobs`, but always by git, which waits for the disk. */
export async function importBlobs(git: Git, root: string, entries: Entry[]): Promise<void> {
  if (entries.length === 0) return;
  const sent: Entry[] = [];
  function* writeCommands(): Generator<string | Buffer> {
    for (const [entry, chunks] of readFiles(root, entries)) {
      yield `blob\nmark :${sent.push(entry)}\ndata ${entry.size}\n`;
      yield* chunks;
    }
    yield sent.map((_, at) => `get-mark :${at + 1}\n`).join("");
  }
  const input = writeCommands();
  const printed = await git.ask([...IMPORT, "--quiet", "--depth=0"], { input }).catch((error) => {
    // Its draft would keep a full disk full.
    removeTree(join(git.directory, "objects/pack"), (path) => /\.(pack|idx|rev)$/.test(path));
    throw error;
  });
  const ids = printed.split("\n");
  for (const [at, entry] of sent.entries()) entry.id = ids[at];
}

function listIds(entries: readonly Entry[]): string {
  return entries.map(({ id }) => (id ? `${id}\n` : "")).join("");
}

/** Takes the id from each entry whose blob was only borrowed, and is gone. */
export async function forgetLostBlobs(git: Git, entries: readonly Entry[]): Promise<void> {
  const found = await git.ask(["cat-file", "--buffer", "--batch-check"], {
    input: listIds(entries),
  });
  const lost = new Set(found.match(/^\w+(?= missing$)/gm));
  for (const entry of entries) if (lost.has(entry.id ?? "")) entry.id = undefined;
}

/** Each entry with its bytes. All must have an id. */
export async function* readBlobs(git: Git, entries: Entry[]): AsyncGenerator<[Entry, Buffer]> {
  let total = 0;
  const batches = Map.groupBy(entries, ({ size }) => {
    total += size;
    return Math.floor(total / READ_AT_ONCE_BYTES);
  });
  for (const batch of batches.values()) {
    const output = await git.run(["cat-file", "--buffer", "--batch"], { input: listIds(batch) });
    let at = 0;
    for (const entry of batch) {
      const head = `${entry.id} blob ${entry.size}\n`;
      if (output.toString("latin1", at, at + head.length) !== head)
        throw new Error(`the checkpoint has lost the blob ${entry.id}`);
      at += head.length + entry.size + 1;
      yield [entry, output.subarray(at - 1 - entry.size, at - 1)];
    }
  }
}

/** Copies the blobs into one pack of our own, and returns the start of its files' names. Throws if one is lost. */
export async function packBlobs(git: Git, entries: readonly Entry[]): Promise<string> {
  const options = ["-q", "--window=0", "--no-reuse-object", "--compression=1"];
  const base = join(git.directory, "objects/pack/kept");
  mkdirSync(dirname(base), { recursive: true });
  return `${base}-${await git.ask(["pack-objects", ...options, base], { input: listIds(entries) })}.`;
}

/** Hard-links a repository's objects, so that they outlive it. False where that cannot be done, as on another disk. */
export function linkObjects(from: string, to: string): boolean {
  try {
    for (const part of readdirSync(from).filter((name) => /^(pack|\w\w)$/.test(name))) {
      mkdirSync(join(to, part), { recursive: true });
      for (const name of readdirSync(join(from, part)))
        linkSync(join(from, part, name), join(to, part, name));
    }
    return true;
  } catch {
    return false;
  }
}
