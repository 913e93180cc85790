// Sends requests to the hosted service, with the key where they need it.
import type * as z from "zod/mini";
import { RunnerError } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { InputError, readStreamUpTo } from "../platform/bounded-input.ts";
import { connect, type ServiceResponse } from "./connection.ts";
import { type Credential, describeCredentialProblem, findCredential } from "./credential.ts";
import { chooseEndpoint, type Endpoint } from "./endpoint.ts";
import { Journal } from "./journal.ts";
import { KeyStore } from "./key-store.ts";
import { Refusal } from "./refusal.ts";
import { buildUrlPath, LIMITS, type ServiceRequest } from "./request.ts";
import { conform, decodeJson, tooLargeError } from "./wire.ts";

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
  readonly endpoint: Endpoint;
  readonly store: KeyStore;
  readonly journal: Journal;
  #credential: Promise<Credential | undefined> | undefined;

  constructor(
    readonly env: Environment,
    readonly interrupt: AbortSignal,
  ) {
    this.endpoint = chooseEndpoint(env);
    this.store = new KeyStore(this.endpoint, interrupt);
    this.journal = new Journal(this.endpoint, env);
  }

  /** The key is looked up once, and only when needed, since the key store may prompt. */
  credential(): Promise<Credential | undefined> {
    this.#credential ??= findCredential(this.env, this.store);
    return this.#credential;
  }

  async requireCredential(): Promise<Credential> {
    const credential = await this.credential();
    if (credential) return credential;
    throw new RunnerError("SERVICE_AUTH_REQUIRED", describeCredentialProblem("none", "missing"));
  }

  /** A 2xx reply with its body unread. Any other is thrown as a `Refusal`. */
  async open(
    request: ServiceRequest,
    stop: AbortSignal = this.interrupt,
  ): Promise<ServiceResponse> {
    const credential = request.anonymous ? undefined : await this.requireCredential();
    const outgoing = {
      url: new URL(this.endpoint.origin + buildUrlPath(request.path, request.query)),
      method: request.method ?? "GET",
      headers: buildHeaders(request, credential),
      body: request.body,
      limits: LIMITS[request.kind],
    };
    const reply = await connect(outgoing, this.env, stop);
    if (reply.status >= 200 && reply.status < 300) return reply;

    using refused = reply;
    const { status, headers, body } = refused;
    const json = await readStreamUpTo(body, LIMITS.control.maxBytes).then(decodeJson, () => null);
    throw new Refusal({ request, source: credential?.source ?? "none", status, headers, json });
  }

  async json<Value>(request: ServiceRequest, schema: z.ZodMiniType<Value>): Promise<Value> {
    using reply = await this.open(request);
    const subject = `The reply from ${buildUrlPath(request.path)}`;
    const { maxBytes } = LIMITS[request.kind];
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
