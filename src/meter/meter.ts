// Forwards a harness's requests to its provider. It swaps a one-run token for the key, and counts.
import * as z from "zod/mini";
import { messageOf, systemErrorCode } from "../contract/errors.ts";
import { CONNECTION_ERROR } from "../contract/exchange.ts";
import { toFailure } from "../harness/reading/failures.ts";
import { InputError, readStreamUpTo } from "../platform/bounded-input.ts";
import { parseJson } from "../platform/parse-json.ts";
import type { Redactor } from "../secrets/redaction.ts";
import { findWire, respondWithError } from "../wire/list.ts";
import { count, label, type Wire } from "../wire/wire.ts";
import { MAX_NAME_CHARACTERS } from "./bill-reader.ts";
import { type Asked, OpenRequest } from "./open-request.ts";
import type { Traffic } from "./traffic.ts";
import {
  forward,
  isKnownEndpoint,
  KEY_HEADERS,
  listReplyHeaders,
  readBody,
  type Upstream,
} from "./upstream.ts";

/** Four times what Anthropic takes. */
const MAX_REQUEST_MEGABYTES = 128;

/** By their codes, the errors of a connection that will last once they come this often in a row, and the next step. */
// biome-ignore format: a table reads best with one line to a row
const LASTING_ERRORS: readonly [RegExp, number, string][] = [
  [/CERT|^UNABLE_TO_(VERIFY|GET)|^INVALID_(CA|PURPOSE)$/, 1, "Check the address and its certificate. Add a company's CA to the system's store, or name its file in NODE_EXTRA_CA_CERTS."],
  [/^ERR_(TLS|SSL)_|^EPROTO$/, 3, "Check that the address serves https. If it asks for a client certificate, pass --no-meter."],
  [/^UnsupportedProxyProtocol$/, 1, "The meter takes only an http or https proxy. Name one in HTTPS_PROXY, or pass --no-meter."],
  [/^ERR_PROXY_TUNNEL 40[37]$/, 1, "Check the proxy's user and password, and that it allows this host."],
];

/** The fields in which a request of any protocol names its model, and limits its reply. */
const modelRequest = z.object({
  model: label,
  max_tokens: count,
  max_completion_tokens: count,
  max_output_tokens: count,
  generationConfig: z.catch(z.object({ maxOutputTokens: count }), { maxOutputTokens: 0 }),
});

function refuse(status: number, message: string): Response {
  return respondWithError("invalid_request_error", message, { status });
}

function refuseRedirect(reply: Response, redactor: Redactor): Response {
  reply.body?.cancel();
  const target = redactor.label(reply.headers.get("location") ?? "another address");
  return refuse(
    400,
    `The provider redirects to ${target}, and the meter takes the key nowhere else. If you trust that address, give it with --provider-url.`,
  );
}

function readRequestBody(request: Request): Promise<Uint8Array> {
  const limit = MAX_REQUEST_MEGABYTES * 1024 * 1024;
  const stated = Number(request.headers.get("content-length") ?? Infinity);
  // Only a body that may be too large is read by its chunks, which is slower.
  if (stated <= limit || !request.body) return request.bytes();
  return readStreamUpTo(request.body, limit);
}

function readRequest(wire: Wire, { pathname }: URL, body: Uint8Array): Asked {
  const sent = modelRequest.safeParse(parseJson(new TextDecoder().decode(body))).data;
  const limit = sent?.max_output_tokens || sent?.max_completion_tokens || sent?.max_tokens;
  const model = wire.findModel?.(pathname) ?? sent?.model ?? "";
  return {
    model: model.slice(0, MAX_NAME_CHARACTERS),
    outputLimit: limit || sent?.generationConfig.maxOutputTokens || 0,
  };
}

export class Meter {
  #failedConnections = 0;

  constructor(
    private readonly upstream: Upstream,
    /** What the harness has in place of the key. */
    private readonly token: string,
    /** What the harness puts before the path of each request, and the meter takes off. */
    private readonly pathPrefix: string,
    private readonly traffic: Traffic,
  ) {}

  async answer(request: Request): Promise<Response> {
    const { upstream, pathPrefix, traffic } = this;
    const url = new URL(request.url);
    if (url.pathname.startsWith(pathPrefix)) url.pathname = url.pathname.slice(pathPrefix.length);
    if (!this.#hasToken(request)) return refuse(401, "This is not the token of this run.");
    if (!isKnownEndpoint(upstream, request.method, url))
      return this.#block(404, `The meter does not pass on ${request.method} ${url.pathname}.`);
    const wire = findWire(url.pathname);
    if (wire) traffic.noteExchange({ kind: "asked" });
    const reply = await this.#forward(request, url, wire).catch((error) => this.#explain(error));
    if (wire && !reply.ok && !request.signal.aborted)
      traffic.noteExchange({
        kind: "refused",
        status: reply.status,
        body: await reply.clone().text(),
        headers: reply.headers,
      });
    // Codex's own search has a fee, and its reply states none.
    if (reply.ok && url.pathname.endsWith("/search")) traffic.noteUncounted();
    return reply;
  }

  /** Other users of this machine can reach the port, but lack the token. */
  #hasToken({ headers }: Request): boolean {
    const token = Buffer.from(this.token);
    return KEY_HEADERS.some((name) => {
      const sent = Buffer.from(headers.get(name)?.replace(/^Bearer /, "") ?? "");
      return sent.length === token.length && crypto.timingSafeEqual(sent, token);
    });
  }

  async #forward(request: Request, url: URL, wire: Wire | undefined): Promise<Response> {
    const { upstream, traffic } = this;
    const { redactor, stopped } = traffic.recorder;
    const body = await readRequestBody(request);
    // Unless --max-cost needs the price first, the body is parsed while the provider works.
    let asked = wire && traffic.hasCostCap ? readRequest(wire, url, body) : undefined;
    if (asked) traffic.requirePrice(asked.model);
    // Of all statuses, 400 is the one that no harness retries for long.
    if (stopped.aborted) return refuse(400, "prose has stopped this run.");
    const replying = forward(upstream, request, url, body);
    asked ??= wire && readRequest(wire, url, body);
    const open = wire && asked && new OpenRequest(traffic, wire, asked);
    // The provider may bill a request that it had no time to answer.
    request.signal.addEventListener("abort", () => open?.end());
    const reply = await replying.catch((error) => {
      if (systemErrorCode(error) === "ECONNRESET" && open) traffic.noteUncounted();
      open?.drop();
      throw error;
    });
    this.#failedConnections = 0;
    const { status } = reply;
    const headers = listReplyHeaders(reply).filter(([, value]) => redactor.label(value) === value);
    if (open && reply.ok && reply.body) {
      return new Response(open.follow(reply.body, reply.headers), { status, headers });
    }
    open?.drop();
    if (status >= 300 && status < 400) return refuseRedirect(reply, redactor);
    // An error may quote the key that it rejects.
    return new Response(reply.body && (await readBody(reply, redactor)), { status, headers });
  }

  #block(status: number, reason: string): Response {
    this.traffic.noteBlocked(reason);
    return refuse(status, reason);
  }

  #explain(error: unknown): Response {
    if (error instanceof InputError)
      return this.#block(
        413,
        `The request is too large: the meter takes up to ${MAX_REQUEST_MEGABYTES} MiB.`,
      );
    const { redactor } = this.traffic.recorder;
    const { host } = new URL(this.upstream.base);
    const reason = redactor.label(`Connection error at ${host}: ${messageOf(error)}`);
    const proxyStatus = error instanceof Error && "status" in error ? ` ${error.status}` : "";
    const code = `${systemErrorCode(error)}${proxyStatus}`;
    const [, tries = Infinity, action = ""] =
      LASTING_ERRORS.find(([codes]) => codes.test(code)) ?? [];
    if (++this.#failedConnections >= tries)
      this.traffic.fail(toFailure("final", { reason, action, connectionError: code }));
    return respondWithError(CONNECTION_ERROR, reason, { status: 502 });
  }
}
