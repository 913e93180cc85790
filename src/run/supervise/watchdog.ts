import { type ClockTimer, readClock, startTimer } from "../../platform/clock.ts";

/**
 * One countdown that runs only while we wait for the harness. While we wait for our own reader,
 * the harness is blocked by us, and its silence means nothing.
 */
export class Watchdog {
  #countdown: { remainingMs: number; expire(): void } | undefined;
  #timer: ClockTimer | undefined;
  #resumedAt = 0;
  #holds = 0;

  get isHeld(): boolean {
    return this.#holds > 0;
  }

  /** Replaces any running countdown. */
  start(limitMs: number, expire: () => void): void {
    this.cancel();
    this.#countdown = { remainingMs: limitMs, expire };
    this.#resume();
  }

  cancel(): void {
    this.#timer?.cancel();
    this.#countdown = undefined;
  }

  /** Stops the clock until `wait` resolves. */
  async holdDuring(wait: Promise<void>): Promise<void> {
    if (this.#holds++ === 0 && this.#countdown) {
      this.#timer?.cancel();
      this.#countdown.remainingMs -= readClock() - this.#resumedAt;
    }
    await wait;
    this.#holds--;
    this.#resume();
  }

  #resume(): void {
    const countdown = this.#countdown;
    if (this.#holds > 0 || !countdown) return;
    this.#resumedAt = readClock();
    const expire = (): void => {
      this.#countdown = undefined;
      countdown.expire();
    };
    this.#timer = startTimer(Math.max(0, countdown.remainingMs), expire);
  }
}
