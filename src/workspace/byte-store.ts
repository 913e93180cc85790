// Keeps the bytes of many files for a while. Small ones share blocks, since making a file costs
// several times more than reading one.

import { constants, mkdirSync, readFileSync, readSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { PRIVATE_DIRECTORY_MODE } from "../platform/private-files.ts";
import { removeTree } from "../platform/remove-tree.ts";

export const SMALL_FILE_BYTES = 64 * 1024;
const BLOCK_BYTES = 4 * SMALL_FILE_BYTES;

/** The bytes themselves, a part of a block, or the path of a large file's own copy. */
export type Bytes =
  Buffer | { store: ByteStore; block: number; start: number; end: number } | string;

export class ByteStore implements Disposable {
  /** The block that is being filled. It reaches the disk only once it is full. */
  #open: Buffer | undefined;
  #used = 0;
  #blocks = 0;
  #lastRead: { block: number; bytes: Buffer } | undefined;

  /** `directory` is made when it is first needed. */
  constructor(private readonly directory: string) {}

  addSmall(descriptor: number, size: number): Bytes {
    this.#open ??= Buffer.allocUnsafe(BLOCK_BYTES);
    if (this.#used + size > BLOCK_BYTES) {
      writeFileSync(this.#makePath(`${this.#blocks}`), this.#open.subarray(0, this.#used));
      this.#blocks++;
      this.#used = 0;
    }
    const start = this.#used;
    if (size > 0) this.#used += readSync(descriptor, this.#open, start, size, 0);
    return { store: this, block: this.#blocks, start, end: this.#used };
  }

  async addLarge(path: string | Buffer): Promise<Bytes> {
    const copy = this.#makePath(crypto.randomUUID());
    await copyFile(path, copy, constants.COPYFILE_FICLONE);
    return copy;
  }

  /** The result is good until the next file is added. */
  static read(bytes: Bytes): Buffer {
    if (typeof bytes === "string") return readFileSync(bytes);
    if (Buffer.isBuffer(bytes)) return bytes;
    return bytes.store.#readBlock(bytes.block).subarray(bytes.start, bytes.end);
  }

  #readBlock(block: number): Buffer {
    if (this.#open && block === this.#blocks) return this.#open;
    if (this.#lastRead?.block !== block)
      this.#lastRead = { block, bytes: readFileSync(join(this.directory, `${block}`)) };
    return this.#lastRead.bytes;
  }

  #makePath(name: string): string {
    mkdirSync(this.directory, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
    return join(this.directory, name);
  }

  [Symbol.dispose](): void {
    removeTree(this.directory);
  }
}
