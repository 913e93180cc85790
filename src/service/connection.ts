// One HTTPS exchange: bounded in time, never redirected, never retried.
import { interrupted, RunnerError, systemErrorCode } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import type { Limits } from "./request.ts";

/** No answer, or only part of one. The service may well have acted on the request. */
export class ConnectionLost extends RunnerError {
  constructor(reason: string) {
    super("SERVICE_UNAVAILABLE", { reason });
  }
}

export interface Outgoing {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string;
  limits: Limits;
}

/** Disposing of the response closes its connection. */
export interface ServiceResponse extends Disposable {
  status: number;
  headers: Headers;
  body: AsyncIterable<Uint8Array>;
}

function buildTransportOptions(env: Environment): BunFetchRequestInit {
  return {
    redirect: "manual",
    // Bun repeats a request by itself when a pooled connection turns out to be dead.
    keepalive: false,
    // Left to Bun, variables could print the key, trust any certificate, or add ALL_PROXY.
    verbose: false,
    tls: { rejectUnauthorized: true },
    proxy: env.https_proxy || env.HTTPS_PROXY ? undefined : false,
  };
}

export async function connect(
  { url, limits, ...message }: Outgoing,
  env: Environment,
  stop: AbortSignal,
): Promise<ServiceResponse> {
  const hangUp = new AbortController();
  let timer: Timer | undefined;
  const allow = (limitMs: number): void => {
    clearTimeout(timer);
    timer = setTimeout(() => hangUp.abort(`timed out after ${limitMs / 1000} s`), limitMs);
  };
  const fail = (error: unknown): never => {
    if (stop.aborted) throw interrupted(stop);
    const cause = hangUp.signal.reason ?? `failed (${systemErrorCode(error) ?? "no reply"})`;
    throw new ConnectionLost(`The connection to ${url.origin} ${cause}.`);
  };

  async function* readChunks({ body }: Response): AsyncGenerator<Uint8Array> {
    const { idleMs } = limits;
    try {
      if (idleMs) allow(idleMs);
      for await (const chunk of body ?? []) {
        // The idle timer pauses while our own reader handles the chunk.
        if (idleMs) clearTimeout(timer);
        yield chunk;
        if (idleMs) allow(idleMs);
      }
    } catch (error) {
      fail(error);
    }
  }

  allow(limits.replyMs);
  const signal = AbortSignal.any([stop, hangUp.signal]);
  const response = await fetch(url, { ...message, ...buildTransportOptions(env), signal }).catch(
    fail,
  );
  return {
    status: response.status,
    headers: response.headers,
    body: readChunks(response),
    [Symbol.dispose]() {
      clearTimeout(timer);
      hangUp.abort();
    },
  };
}
