/**
 * One countdown that runs only while we wait for the harness. While we wait for our own reader,
 * the harness is blocked by us, and its silence means nothing.
 */
export class Watchdog {
  #countdown: { remainingMs: number; expire(): void } | undefined;
  #timer: Timer | undefined;
  #resumedAt = 0;
  #holds = 0;

  /** Replaces any running countdown. */
  start(limitMs: number, expire: () => void): void {
    this.cancel();
    this.#countdown = { remainingMs: limitMs, expire };
    this.#resume();
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#countdown = undefined;
  }

  /** Stops the clock until `wait` resolves. */
  async holdDuring(wait: Promise<void>): Promise<void> {
    if (this.#holds++ === 0 && this.#countdown) {
      clearTimeout(this.#timer);
      this.#countdown.remainingMs -= performance.now() - this.#resumedAt;
    }
    await wait;
    this.#holds--;
    this.#resume();
  }

  #resume(): void {
    const countdown = this.#countdown;
    if (this.#holds > 0 || !countdown) return;
    this.#resumedAt = performance.now();
    const expire = (): void => {
      this.#countdown = undefined;
      countdown.expire();
    };
    this.#timer = setTimeout(expire, Math.max(0, countdown.remainingMs));
  }
}
