// Sends requests to the hosted service, with the key where they need it.
import type * as z from "zod/mini";
import { interrupted, RunnerError, systemErrorCode } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { InputError, readStreamUpTo } from "../platform/bounded-input.ts";
import {
  askKeyStore,
  type Credential,
  chooseEndpoint,
  describeCredentialProblem,
  KEY,
  KEY_VARIABLE,
} from "./endpoint.ts";
import { Journal } from "./journal.ts";
import {
  buildUrlPath,
  conform,
  decodeJson,
  LIMITS,
  type Limits,
  Refusal,
  RUN_ID,
  refusalSchema,
  type ServiceRequest,
  tooLargeError,
} from "./protocol.ts";

/** No answer, or only part of one. The service may well have acted on the request. */
export class ConnectionLost extends RunnerError {
  constructor(reason: string) {
    super("SERVICE_UNAVAILABLE", { reason });
  }
}

/** Disposing of the response closes its connection. */
interface ServiceResponse extends Disposable {
  status: number;
  headers: Headers;
  /** The run that its headers name. */
  runId: string | undefined;
  body: AsyncIterable<Uint8Array>;
}

/** One HTTPS exchange: bounded in time, never redirected, never retried. */
export async function connect(
  { url, limits, ...message }: RequestInit & { url: URL; limits: Limits },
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
  const response = await fetch(url, {
    ...message,
    signal: AbortSignal.any([stop, hangUp.signal]),
    redirect: "manual",
    // Bun repeats a request by itself when a pooled connection turns out to be dead.
    keepalive: false,
    // Left to Bun, variables could print the key, trust any certificate, or add ALL_PROXY.
    verbose: false,
    tls: { rejectUnauthorized: true },
    proxy: env.https_proxy || env.HTTPS_PROXY ? undefined : false,
  }).catch(fail);
  return {
    status: response.status,
    headers: response.headers,
    runId: RUN_ID.exec(response.headers.get("X-Run-Id") ?? "")?.[0],
    body: readChunks(response),
    [Symbol.dispose]() {
      clearTimeout(timer);
      hangUp.abort();
    },
  };
}

function buildHeaders(request: ServiceRequest, credential?: Credential): Record<string, string> {
  return {
    "X-OpenProse-Client": `cli/${OPENPROSE_BUILD_VERSION}+bun`,
    "User-Agent": `prose-cli/${OPENPROSE_BUILD_VERSION}`,
    Accept: request.kind === "stream" ? "text/event-stream" : "application/json",
    ...(request.body && { "Content-Type": "application/json" }),
    ...(credential && { Authorization: `Bearer ${credential.key}` }),
    ...request.headers,
  };
}

/** One endpoint of the hosted service, with the key and the journal that belong to it. */
export class Client {
  readonly journal: Journal;
  readonly #origin: string;
  readonly #keyItem: { service: string; name: string };
  #storedKey: Promise<string | null> | undefined;

  constructor(
    readonly env: Environment,
    readonly interrupt: AbortSignal,
  ) {
    const { origin, name } = chooseEndpoint(env);
    this.#origin = origin;
    this.#keyItem = { service: `org.openprose.cli.${name}`, name: "api-key" };
    this.journal = new Journal(name, env);
  }

  /** The key store is asked once, and only when needed, since it may prompt. */
  readStoredKey(): Promise<string | null> {
    this.#storedKey ??= askKeyStore(this.interrupt, () => Bun.secrets.get(this.#keyItem));
    return this.#storedKey;
  }

  /** Null removes it. */
  async storeKey(value: string | null): Promise<void> {
    await askKeyStore<unknown>(this.interrupt, () =>
      value ? Bun.secrets.set({ ...this.#keyItem, value }) : Bun.secrets.delete(this.#keyItem),
    );
  }

  async findCredential(): Promise<Credential | undefined> {
    const source = this.env[KEY_VARIABLE] ? "environment" : "store";
    const key = this.env[KEY_VARIABLE] || (await this.readStoredKey());
    if (key === null) return undefined;
    if (KEY.test(key)) return { key, source };
    throw new RunnerError("SERVICE_AUTH_REQUIRED", describeCredentialProblem(source, "malformed"));
  }

  async requireCredential(): Promise<Credential> {
    const credential = await this.findCredential();
    if (credential) return credential;
    throw new RunnerError("SERVICE_AUTH_REQUIRED", describeCredentialProblem("none", "missing"));
  }

  /** A 2xx reply with its body unread. Any other is thrown as a `Refusal`. */
  async open(request: ServiceRequest, stop = this.interrupt): Promise<ServiceResponse> {
    const { method, body, kind = "control" } = request;
    const credential = request.anonymous ? undefined : await this.requireCredential();
    const url = new URL(this.#origin + buildUrlPath(request));
    const headers = buildHeaders(request, credential);
    const reply = await connect(
      { url, method, headers, body, limits: LIMITS[kind] },
      this.env,
      stop,
    );
    if (reply.status >= 200 && reply.status < 300) return reply;

    using refused = reply;
    const bytes = await readStreamUpTo(refused.body, LIMITS.control.maxBytes).catch(() => null);
    const said = refusalSchema.safeParse(bytes && decodeJson(bytes)).data;
    const rejectedKey = credential && describeCredentialProblem(credential.source, "rejected");
    const run_id = refused.runId ?? said?.run_id;
    throw new Refusal(request, refused.status, { ...said, run_id }, rejectedKey);
  }

  async json<Value>(request: ServiceRequest, schema: z.ZodMiniType<Value>): Promise<Value> {
    using reply = await this.open(request);
    const subject = `The reply from ${buildUrlPath({ path: request.path })}`;
    const { maxBytes } = LIMITS[request.kind ?? "control"];
    const bytes = await readStreamUpTo(reply.body, maxBytes).catch((error) => {
      throw error instanceof InputError ? tooLargeError(subject, maxBytes) : error;
    });
    return conform(subject, decodeJson(bytes), schema);
  }
}

/** Undefined if a look-up that the command can do without fails. An interrupt is still thrown. */
export async function ifAnswered<Value>(lookUp: Promise<Value>): Promise<Value | undefined> {
  try {
    return await lookUp;
  } catch (error) {
    if (error instanceof RunnerError && error.problem.code !== "CANCELLED") return undefined;
    throw error;
  }
}
