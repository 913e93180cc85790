import { startTimer } from "./clock.ts";

/** The promise's value, or undefined once `limitMs` has passed. */
export async function within<Value>(
  limitMs: number,
  promise: Promise<Value>,
): Promise<Value | undefined> {
  const expired = Promise.withResolvers<undefined>();
  const timer = startTimer(limitMs, () => expired.resolve(undefined));
  try {
    return await Promise.race([promise, expired.promise]);
  } finally {
    timer.cancel();
  }
}

/** Calls `listener` when the signal aborts, or now if it already has, until disposed. */
export function onAbort(signal: AbortSignal, listener: () => void): Disposable {
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener);
  return { [Symbol.dispose]: () => signal.removeEventListener("abort", listener) };
}

/** The promise's value, or undefined once the signal aborts. */
export async function unlessAborted<Value>(
  signal: AbortSignal,
  promise: Promise<Value>,
): Promise<Value | undefined> {
  const aborted = Promise.withResolvers<undefined>();
  using _ = onAbort(signal, () => aborted.resolve(undefined));
  return await Promise.race([promise, aborted.promise]);
}
