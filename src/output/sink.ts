// Writes stdout and stderr straight to their descriptors: `process.stdout` takes 7 ms to load, and
// Bun's own writer leaves a shared pipe non-blocking for whatever runs after us.

import { fstatSync, write, writeSync } from "node:fs";
import { systemErrorCode } from "../contract/errors.ts";
import { makeRoomFor } from "../platform/garbage.ts";

const BACKLOG_BYTES = 256 * 1024;
const RETRY_PAUSE_MS = 1;
const STALL_LIMIT_MS = 2000;
const STALL_TICK_MS = 100;
const STALLED = Object.assign(new Error("The reader has stalled."), { code: "STALLED" });

/** An output stream that batches writes, and never blocks the timers that guard a run. */
export class Sink {
  /** The error code with which writing failed. Later text is dropped. */
  failure: string | undefined;
  readonly #closed = new AbortController();
  /** Aborts when nothing more can be written. */
  readonly closed = this.#closed.signal;
  #queued: Uint8Array[] = [];
  #queuedBytes = 0;
  #flushing: Promise<void> | undefined;
  #canStall: boolean | undefined;
  #stallTimer: Timer | undefined;
  #waitedMs = 0;
  #filter = (bytes: Uint8Array): Uint8Array => bytes;
  #abandonWrite: ((error: Error) => void) | undefined;

  constructor(private readonly descriptor: number) {}

  /** Passes all later text through `filter`, unless it goes to a regular file. */
  filterUnlessFile(filter: (bytes: Uint8Array) => Uint8Array): void {
    if (!fstatSync(this.descriptor).isFile()) this.#filter = filter;
  }

  write(content: string | Uint8Array): void {
    if (this.failure) return;
    makeRoomFor(content);
    const bytes = typeof content === "string" ? Buffer.from(content) : content;
    this.#queued.push(bytes);
    this.#queuedBytes += bytes.length;
    this.#flushing ??= Promise.resolve().then(() => this.#flush());
  }

  /** A promise while the reader is far behind. */
  backlog(): Promise<void> | undefined {
    return this.#queuedBytes > BACKLOG_BYTES ? this.#flushing : undefined;
  }

  async drained(): Promise<void> {
    await this.#flushing;
  }

  /** From now on the reader may keep us waiting for a short while in all, so the command can exit. */
  giveUpOnStall(): void {
    this.#stallTimer ??= setInterval(() => {
      if (this.#flushing) this.#waitedMs += STALL_TICK_MS;
      if (this.#waitedMs >= STALL_LIMIT_MS) this.#abandonWrite?.(STALLED);
    }, STALL_TICK_MS);
  }

  async #flush(): Promise<void> {
    try {
      while (this.#queuedBytes > 0) {
        const bytes = this.#filter(this.#dequeue());
        for (let offset = 0; offset < bytes.length; )
          offset += await this.#writeSome(bytes, offset);
      }
    } catch (error) {
      this.failure = systemErrorCode(error) ?? "EPIPE";
      this.#dequeue();
      this.#closed.abort();
    }
    this.#flushing = undefined;
  }

  #dequeue(): Uint8Array {
    const queued = this.#queued.splice(0);
    this.#queuedBytes = 0;
    return queued.length === 1 && queued[0] ? queued[0] : Buffer.concat(queued);
  }

  async #writeSome(bytes: Uint8Array, offset: number): Promise<number> {
    // A terminal stalls too, after Ctrl-S.
    this.#canStall ??= !fstatSync(this.descriptor).isFile();
    try {
      return this.#canStall
        ? await this.#writeOffThread(bytes, offset)
        : writeSync(this.descriptor, bytes, offset);
    } catch (error) {
      if (systemErrorCode(error) !== "EAGAIN") throw error;
      if (this.#waitedMs >= STALL_LIMIT_MS) throw STALLED;
      await Bun.sleep(RETRY_PAUSE_MS);
      return 0;
    }
  }

  #writeOffThread(bytes: Uint8Array, offset: number): Promise<number> {
    return new Promise((resolve, reject) => {
      this.#abandonWrite = reject;
      write(this.descriptor, bytes, offset, bytes.length - offset, null, (error, written) =>
        error ? reject(error) : resolve(written),
      );
    });
  }
}

function isOneStream(): boolean {
  const [out, err] = [fstatSync(1), fstatSync(2)];
  return !out.isFile() && out.dev === err.dev && out.ino === err.ino;
}

export const stdout = new Sink(1);
/** On one terminal or pipe, a shared queue keeps the two in order. */
export const stderr = isOneStream() ? stdout : new Sink(2);
