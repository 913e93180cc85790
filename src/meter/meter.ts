// Forwards a harness's requests to its provider. It swaps a one-run token for the key, and counts.
import * as z from "zod/mini";
import { messageOf, systemErrorCode } from "../contract/errors.ts";
import { CONNECTION_ERROR } from "../contract/exchange.ts";
import { toFailure } from "../harness/reading/failures.ts";
import { InputError, readStreamUpTo } from "../platform/bounded-input.ts";
import { chooseFetchOptions } from "../platform/network.ts";
import { parseJson } from "../platform/parse-json.ts";
import type { Redactor } from "../secrets/redaction.ts";
import { findWire, respondWithError } from "../wire/list.ts";
import { count, label, type Wire } from "../wire/wire.ts";
import { type Asked, MAX_NAME_CHARACTERS, OpenRequest } from "./open-request.ts";
import type { Traffic } from "./traffic.ts";

export interface Upstream {
  api: keyof typeof ENDPOINTS;
  /** Takes the place of the version in a request's path. */
  base: string;
  /** For every request, as it is written after the `?`. */
  query: string;
  /** For every request, the credential among them. */
  headers: Record<string, string>;
  /** The CAs to trust, if not the usual ones. */
  ca?: string[];
  /** In place of the one that the usual variables name. */
  proxy?: string;
}

/** A key opens much more, such as files, batches and stored replies. The agent gets none of that. */
const ENDPOINTS = {
  anthropic: /^(POST \/v1\/messages(\/count_tokens)?|GET \/v1\/models)(\?|$)/,
  openai:
    /^(POST \/v1\/(responses(\/compact)?|chat\/completions|alpha\/search)|GET \/v1\/models)(\?|$)/,
  // Another query could ask for a reply in a form that we cannot count.
  google:
    /^POST \/v1beta\/models\/[\w./-]+:(generateContent|countTokens|streamGenerateContent\?alt=sse)$/,
};

const MAX_REDIRECTS = 5;
const MAX_ERROR_BYTES = 256 * 1024;
/** For a list of models, or the results of a search. */
const MAX_OTHER_REPLY_BYTES = 64 * 1024 * 1024;
const ERROR_LIMIT_MS = 5000;
/** Longer than any key. */
const CUT_MARGIN_CHARACTERS = 8192;

const KEY_HEADERS = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];

/** These describe one connection, or bytes that `fetch` has already decoded. */
const HOP_HEADERS = ["connection", "keep-alive", "transfer-encoding", "content-length", "upgrade"];
const OWN_REQUEST_HEADERS = [...HOP_HEADERS, ...KEY_HEADERS, "host", "accept-encoding", "expect"];
const OWN_REPLY_HEADERS = [...HOP_HEADERS, "content-encoding", "set-cookie"];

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

export function isKnownEndpoint(api: Upstream["api"], method: string, url: URL): boolean {
  return ENDPOINTS[api].test(`${method} ${url.pathname}${url.search}`);
}

function composeUrl({ base, query }: Upstream, asked: URL): URL {
  const params = new URLSearchParams(asked.search);
  for (const name of new URLSearchParams(query).keys()) params.delete(name);
  const url = new URL(base + asked.pathname.replace(/^\/\w+/, ""));
  url.search = [String(params), query].filter(Boolean).join("&");
  return url;
}

/** It follows a redirect only within the provider's origin, so that no other host gets the key. */
async function forward(
  upstream: Upstream,
  { method, headers: sent, signal }: Request,
  asked: URL,
  body: Uint8Array,
): Promise<Response> {
  const headers = new Headers(sent);
  for (const name of OWN_REQUEST_HEADERS) headers.delete(name);
  for (const [name, value] of Object.entries(upstream.headers)) {
    // The harness's own requests depend on the betas that it names.
    if (name === "anthropic-beta") headers.append(name, value);
    else headers.set(name, value);
  }
  let target = composeUrl(upstream, asked);
  for (let redirects = 0; ; redirects++) {
    const reply = await fetch(target, {
      ...chooseFetchOptions(target, upstream.proxy),
      ...(upstream.ca && { tls: { ca: upstream.ca } }),
      ...(method === "POST" && { body }),
      method,
      headers,
      signal,
      redirect: "manual",
    });
    // The other redirects would turn a POST into a GET.
    const next =
      [307, 308].includes(reply.status) &&
      URL.parse(reply.headers.get("location") ?? "", target.href);
    if (!next || next.origin !== target.origin || redirects === MAX_REDIRECTS) return reply;
    reply.body?.cancel();
    target = next;
  }
}

/** The whole of a reply that is no model's, without the key. One that goes on and on is cut. */
async function readBody({ ok, body }: Response, redactor: Redactor): Promise<string | null> {
  if (!body) return null;
  const reader = body.getReader();
  const cancel = (): Promise<void> => reader.cancel().catch(() => {});
  const timer = ok ? undefined : setTimeout(cancel, ERROR_LIMIT_MS);
  const limit = ok ? MAX_OTHER_REPLY_BYTES : MAX_ERROR_BYTES;
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  try {
    while (bytes <= limit) {
      const { value } = await reader.read();
      if (!value) break;
      chunks.push(value);
      bytes += value.length;
    }
  } finally {
    clearTimeout(timer);
    cancel();
  }
  const text = redactor.label(Buffer.concat(chunks, Math.min(bytes, limit)).toString());
  // A key that is cut in two can no longer be found.
  return bytes > limit ? text.slice(0, -CUT_MARGIN_CHARACTERS) : text;
}

function refuse(status: number, message: string): Response {
  return respondWithError("invalid_request_error", message, { status });
}

function refuseRedirect(reply: Response, redactor: Redactor): Response {
  reply.body?.cancel();
  const target = redactor.label(reply.headers.get("location") ?? "another address");
  const reason = `The provider redirects to ${target}, and the meter takes the key nowhere else. If you trust that address, give it with --provider-url.`;
  return refuse(400, reason);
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
  readonly #models = new WeakMap<Request, string>();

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
    if (!isKnownEndpoint(upstream.api, request.method, url))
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
        model: this.#models.get(request),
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
    if (asked) this.#models.set(request, asked.model);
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
    const headers = [...reply.headers].filter(
      ([name, value]) => !OWN_REPLY_HEADERS.includes(name) && redactor.label(value) === value,
    );
    if (open && reply.ok && reply.body)
      return new Response(open.follow(reply.body, reply.headers), { status, headers });
    open?.drop();
    if (status >= 300 && status < 400) return refuseRedirect(reply, redactor);
    // An error may quote the key that it rejects.
    return new Response(await readBody(reply, redactor), { status, headers });
  }

  #block(status: number, reason: string): Response {
    this.traffic.noteBlocked(reason);
    return refuse(status, reason);
  }

  #explain(error: unknown): Response {
    const tooLarge = `The request is too large: the meter takes up to ${MAX_REQUEST_MEGABYTES} MiB.`;
    if (error instanceof InputError) return this.#block(413, tooLarge);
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
