// A loopback relay between harness and provider. It swaps a one-run token for the key, and counts.
import * as z from "zod/mini";
import { messageOf } from "../contract/errors.ts";
import type { Exchange } from "../contract/exchange.ts";
import { serveOnLoopback } from "../platform/network.ts";
import { parseJson } from "../platform/parse-json.ts";
import type { Redactor } from "../platform/redaction.ts";
import { findWire, respondWithError } from "../wire/list.ts";
import { count, label, type Wire } from "../wire/wire.ts";
import { BillReader } from "./bill-reader.ts";
import { type Entry, Ledger } from "./ledger.ts";
import type { Prices } from "./prices.ts";
import { type Listener, tap } from "./tap.ts";
import {
  forward,
  isKnownEndpoint,
  KEY_HEADERS,
  listReplyHeaders,
  type Upstream,
} from "./upstream.ts";

/** By then the harness is starting, and loading the prices delays nothing. */
const LOAD_PRICES_AFTER_MS = 75;

/** The fields in which a request of any protocol names its model, and limits its reply. */
const modelRequest = z.object({
  model: label,
  max_tokens: count,
  max_completion_tokens: count,
  max_output_tokens: count,
  generationConfig: z.catch(z.object({ maxOutputTokens: count }), { maxOutputTokens: 0 }),
});

interface Asked {
  model: string;
  /** 0 if the request states none. */
  outputLimit: number;
}

/** What the run gives the meter, and hears from it. */
export interface MeterClient {
  upstream: Upstream;
  token: string;
  prices: Prices;
  /** Hides the key in what the provider says back. */
  redactor: Redactor;
  /** Once it aborts, no request goes on. */
  stopped: AbortSignal;
  /** Called before a request goes on, which it can prevent by stopping the run. */
  vet?(model: string): void;
  /** Called with the run's total, before the harness sees the bytes that raised it. */
  count(total: Entry, latest: Entry, model: { asked: string; answered: string }): void;
  /** A reply stated no usage, or was cut off before it stated all. */
  miss(isComplete: boolean): void;
  /** Hears of the end of a reply before the harness does, and again if a later event changes it. */
  watch(exchange: Exchange): void;
}

function refuse(status: number, message: string): Response {
  const type = status < 500 ? "invalid_request_error" : "api_error";
  return respondWithError(type, message, { status });
}

function readRequest(wire: Wire, { url }: Request, body: Uint8Array): Asked {
  const sent = modelRequest.safeParse(parseJson(new TextDecoder().decode(body))).data;
  const limit = sent?.max_output_tokens || sent?.max_completion_tokens || sent?.max_tokens;
  return {
    model: wire.findModel?.(new URL(url).pathname) ?? sent?.model ?? "",
    outputLimit: limit || sent?.generationConfig.maxOutputTokens || 0,
  };
}

function describeEnd({ error, stopReason, bill }: BillReader, asked: string): Exchange {
  if (error) return { kind: "refused", status: 200, body: error };
  return { kind: "answered", stopReason, model: { asked, answered: bill?.model || asked } };
}

export class Meter implements Disposable {
  readonly #server = serveOnLoopback((request) => this.#answer(request));
  readonly origin = this.#server.url.origin;
  readonly #ledger = new Ledger();
  /** The requests whose replies have not ended. */
  readonly #open = new Set<Listener>();
  readonly #loader: Timer;

  constructor(private readonly client: MeterClient) {
    this.#loader = setTimeout(() => client.prices.load(), LOAD_PRICES_AFTER_MS);
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#loader);
    for (const listener of this.#open) listener.end();
    this.#server.stop(true);
  }

  /** Other users of this machine can reach the port, but lack the token. */
  #hasToken({ headers }: Request): boolean {
    const token = Buffer.from(this.client.token);
    return KEY_HEADERS.some((name) => {
      const sent = Buffer.from(headers.get(name)?.replace(/^Bearer /, "") ?? "");
      return sent.length === token.length && crypto.timingSafeEqual(sent, token);
    });
  }

  async #answer(request: Request): Promise<Response> {
    const { upstream, redactor, watch } = this.client;
    const url = new URL(request.url);
    if (!this.#hasToken(request)) return refuse(401, "This is not the token of this run.");
    if (!isKnownEndpoint(upstream, request.method, url))
      return refuse(404, `The meter of prose does not pass on ${request.method} ${url.pathname}.`);
    const wire = findWire(url.pathname);
    if (wire) watch({ kind: "asked" });
    const reply = await this.#relay(request, wire).catch((error) => {
      const { host } = new URL(upstream.base);
      return refuse(502, redactor.label(`Connection error at ${host}: ${messageOf(error)}`));
    });
    if (wire && !reply.ok && !request.signal.aborted)
      watch({ kind: "refused", status: reply.status, body: await reply.clone().text() });
    return reply;
  }

  async #relay(request: Request, wire: Wire | undefined): Promise<Response> {
    const { upstream, prices, redactor, stopped, vet } = this.client;
    const body = await request.bytes();
    // Unless it must be vetted first, the body is parsed while the provider works.
    let asked: Asked | undefined;
    if (wire && vet) {
      await prices.load();
      asked = readRequest(wire, request, body);
      vet(asked.model);
    }
    // Of all statuses, 400 is the one that no harness retries for long.
    if (stopped.aborted) return refuse(400, "prose has stopped this run.");
    const replying = forward(upstream, request, body);
    const listener = wire && this.#listen(wire, asked ?? readRequest(wire, request, body));
    // The provider may bill a request that it had no time to answer.
    request.signal.addEventListener("abort", () => listener?.end());
    const [reply] = await Promise.all([replying, prices.load()]).catch((error) => {
      if (listener) this.#open.delete(listener);
      throw error;
    });
    const { status } = reply;
    const headers = listReplyHeaders(reply).filter(([, value]) => redactor.label(value) === value);
    if (listener && reply.ok && reply.body)
      return new Response(tap(reply.body, listener), { status, headers });
    if (listener) this.#open.delete(listener);
    if (status >= 300 && status < 400) return this.#refuseRedirect(reply);
    // An error may quote the key that it rejects.
    return new Response(reply.body && redactor.label(await reply.text()), { status, headers });
  }

  #refuseRedirect(reply: Response): Response {
    reply.body?.cancel();
    const target = this.client.redactor.label(reply.headers.get("location") ?? "another address");
    return refuse(
      400,
      `The provider redirects to ${target}, and the meter takes the key nowhere else. If you trust that address, give it with --provider-url.`,
    );
  }

  #listen(wire: Wire, { model: asked, outputLimit }: Asked): Listener {
    const reader = new BillReader(wire, outputLimit);
    const { prices, count, miss, watch } = this.client;
    let told: { stopReason: string | undefined } | undefined;
    const tellEnd = (): void => {
      const { stopReason, error } = reader;
      if (!told || (!error && told.stopReason !== stopReason)) watch(describeEnd(reader, asked));
      told = { stopReason };
    };
    const countAfter = (read: () => void): void => {
      const before = reader.bill;
      read();
      const { bill } = reader;
      if (!bill || bill === before) return;
      const cost = prices.calculate(asked, bill);
      const entry = { usage: bill.usage, cost: cost ?? 0, isAllPriced: cost !== null };
      count(this.#ledger.update(reader, entry), entry, { asked, answered: bill.model || asked });
    };
    const listener: Listener = {
      hear: (chunk) => {
        if (!this.#open.has(listener)) return;
        countAfter(() => reader.push(chunk));
        if (reader.stopReason || reader.error) tellEnd();
      },
      end: () => {
        if (!this.#open.delete(listener)) return;
        countAfter(() => reader.end());
        this.#ledger.settle(reader);
        tellEnd();
        if (!reader.bill || !reader.isComplete) miss(reader.isComplete);
      },
    };
    this.#open.add(listener);
    return listener;
  }
}
