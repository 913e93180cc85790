// Reads the harness's pipes, but no faster than our own reader takes the output.
import type { Reporter } from "../../contract/events.ts";
import type { Child } from "../../process/guardian.ts";
import type { Watchdog } from "./watchdog.ts";

/** A process outside the tree may hold the pipes open, so their end is not waited for long. */
const DRAIN_LIMIT_MS = 2000;
/** A reader that keeps us waiting for less than this costs the harness no stop. */
const PATIENCE_MS = 50;

export class Pumps {
  readonly #pipes: { cancel(): unknown }[] = [];
  readonly #running: Promise<void>[] = [];
  /** The wait for our reader, which both pipes share. */
  #waiting: Promise<void> | undefined;
  #mayHold = true;

  constructor(
    private readonly child: Child,
    private readonly reporter: Reporter,
    private readonly watchdog: Watchdog,
  ) {}

  start(stream: Child["stdout"], read: (chunk: Uint8Array) => void): void {
    this.#running.push(this.#pump(stream, read));
  }

  /** Lets the harness run from now on, so that it can obey a request to stop. */
  release(): void {
    this.#mayHold = false;
    if (this.#waiting) this.child.hold(false);
  }

  async drain(): Promise<void> {
    this.watchdog.start(DRAIN_LIMIT_MS, () => {
      for (const pipe of this.#pipes) pipe.cancel();
    });
    await Promise.all(this.#running);
    this.watchdog.cancel();
  }

  async #pump(stream: Child["stdout"], read: (chunk: Uint8Array) => void): Promise<void> {
    const pipe = stream.getReader();
    this.#pipes.push(pipe);
    for (let next = await pipe.read(); !next.done; next = await pipe.read()) {
      read(next.value);
      const backlog = this.reporter.backlog();
      if (!backlog) continue;
      this.#waiting ??= this.#waitForReader(backlog);
      await this.#waiting;
    }
  }

  /** A full pipe does not stop a harness: it queues its records and works on, past any cap. */
  async #waitForReader(backlog: Promise<void>): Promise<void> {
    let isHeld = false;
    const timer = setTimeout(() => {
      isHeld = this.#mayHold;
      if (isHeld) this.child.hold(true);
    }, PATIENCE_MS);
    await this.watchdog.holdDuring(backlog);
    clearTimeout(timer);
    if (isHeld) this.child.hold(false);
    this.#waiting = undefined;
  }
}
