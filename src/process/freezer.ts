// Stops the guardian's tree whenever nobody watches it. Job control cannot: the tree is in other
// sessions, and the runner cannot catch SIGSTOP. So the guardian looks at the runner's state.
import { skipTime } from "../platform/clock.ts";
import { type ProcessEntry, readProcess, sendSignal } from "./process-table.ts";
import type { OwnTree } from "./tree.ts";

/** The longest that the tree runs on after the runner has stopped. Without /proc, a look runs `ps`. */
const LOOK_INTERVAL_MS = process.platform === "linux" ? 50 : 500;

export class Freezer {
  readonly #runner = process.ppid;
  /** What we stopped, parents first. A process that the agent stopped is not ours to continue. */
  #frozen: ProcessEntry[] = [];
  /** The last look found nothing left to stop. */
  #isSolid = false;
  #isHeld = false;
  #lookedAt = performance.now();

  constructor(private readonly tree: OwnTree) {
    setInterval(() => this.#look(), LOOK_INTERVAL_MS);
  }

  /** The runner's own wish, while it cannot read what the harness writes. */
  hold(isHeld: boolean): void {
    this.#isHeld = isHeld;
    this.#look();
  }

  /** A command can arrive just after the runner that sent it has stopped. */
  noteNewChild(): void {
    this.#isSolid = false;
  }

  #look(): void {
    const now = performance.now();
    const isRunnerStopped = readProcess(this.#runner)?.stopped;
    if (isRunnerStopped) skipTime(now - this.#lookedAt);
    this.#lookedAt = now;
    if (isRunnerStopped || this.#isHeld) this.#freeze();
    else this.#thaw();
  }

  /** A process may fork before its signal arrives, so this goes on until a look finds no more. */
  #freeze(): void {
    if (this.#isSolid) return;
    const known = new Set(this.#frozen.map(({ pid }) => pid));
    const running = this.tree.list().filter(({ pid, stopped }) => !stopped && !known.has(pid));
    for (const { pid } of running) sendSignal(pid, "SIGSTOP");
    this.#frozen = this.#frozen.concat(running);
    this.#isSolid = running.length === 0;
  }

  /** Children first, or a shell with job control would see them stopped and give up on them. */
  #thaw(): void {
    this.#isSolid = false;
    for (const { pid, startedAt } of this.#frozen.splice(0).reverse()) {
      if (readProcess(pid)?.startedAt === startedAt) sendSignal(pid, "SIGCONT");
    }
  }
}
