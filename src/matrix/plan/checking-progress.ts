// What a matrix says on stderr while it makes its checks. A small one says nothing.
import { printStatus } from "../../output/print.ts";
import { stderr } from "../../output/sink.ts";

const LEAST_ANNOUNCED_PAIRS = 100;
const REDRAW_INTERVAL_MS = 100;
const LINE_INTERVAL_MS = 5000;

export class CheckingProgress implements Disposable {
  #done = 0;
  #pausedAt = performance.now();
  #printedAt = performance.now();

  constructor(
    private readonly total: number,
    private readonly live: boolean,
  ) {
    if (!live && total >= LEAST_ANNOUNCED_PAIRS) stderr.write(`${this.#describe()}\n`);
  }

  /** Pauses now and then, since checks that wait for nothing would keep Ctrl-C from being heard. */
  async advance(): Promise<void> {
    this.#done++;
    const now = performance.now();
    if (now - this.#pausedAt < REDRAW_INTERVAL_MS) return;
    this.#pausedAt = now;
    if (this.live) printStatus(this.#describe());
    else if (now - this.#printedAt >= LINE_INTERVAL_MS) {
      this.#printedAt = now;
      stderr.write(`${this.#describe()}\n`);
    }
    await Bun.sleep(1);
  }

  #describe(): string {
    return `Checking each case on each cell: ${this.#done} of ${this.total}`;
  }

  [Symbol.dispose](): void {
    if (this.live) printStatus();
  }
}
