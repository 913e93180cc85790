// What is asked of the hosted service, within which limits, and how its replies are read.
import { isUtf8 } from "node:buffer";
import * as z from "zod/mini";
import type { ErrorCode } from "../contract/error-table.ts";
import { type ErrorDetails, RunnerError } from "../contract/errors.ts";
import { orAbsent } from "../platform/lenient-fields.ts";
import { parseJson } from "../platform/parse-json.ts";
import { redactKeys } from "./endpoint.ts";

export const MIB = 1024 * 1024;
const DEEPEST_NESTING = 127;
export const RUN_ID = /^run_[\w-]{1,128}$/;
export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
export const MODEL_ID = /^[a-z0-9][a-z0-9.-]{0,63}$/;
export const ENVIRONMENT_ID = /^[a-z0-9][a-z0-9_-]{0,63}$/;

export interface Limits {
  /** For the whole reply, or only until its headers if there is an `idleMs`. */
  replyMs: number;
  idleMs?: number;
  /** The most for the body, or for one event in a stream. */
  maxBytes: number;
}

export const LIMITS = {
  account: { replyMs: 10_000, maxBytes: 64 * 1024 },
  control: { replyMs: 15_000, maxBytes: MIB },
  listing: { replyMs: 30_000, maxBytes: 8 * MIB },
  stream: { replyMs: 30_000, idleMs: 45_000, maxBytes: MIB },
  download: { replyMs: 30_000, idleMs: 45_000, maxBytes: 64 * MIB },
} satisfies Record<string, Limits>;

export interface ServiceRequest {
  /** Default: control. */
  kind?: keyof typeof LIMITS;
  /** Default: GET. */
  method?: "POST";
  path: readonly string[];
  query?: Readonly<Record<string, string | number | undefined>>;
  headers?: Readonly<Record<string, string>>;
  /** Canonical JSON. */
  body?: string;
  /** Sent without the key. */
  anonymous?: boolean;
  /** What a 404 would be about. */
  resource?: { kind: string; id: string };
}

function encode(part: string): string {
  return encodeURIComponent(part).replace(
    /[!'()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

export function buildUrlPath({ path, query = {} }: ServiceRequest): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encode(String(value))}`,
  );
  return `/${path.map(encode).join("/")}${pairs.length > 0 ? "?" : ""}${pairs.join("&")}`;
}

export function shaped(pattern: RegExp): z.ZodMiniString<string> {
  return z.string().check(z.regex(pattern));
}

function cleaned(controls: RegExp): z.ZodMiniType<string> {
  const clean = (value: string): string => redactKeys(value.toWellFormed().replace(controls, " "));
  return z.string().check(z.overwrite(clean));
}

/** The service's words, with control characters turned into spaces. */
export const line = cleaned(/\p{Cc}/gu);
export const optionalLine = orAbsent(line);
/** Like `line`, but tabs and line ends stay. */
export const text = cleaned(/[^\P{Cc}\t\n\r]/gu);

export function protocolError(reason: string): RunnerError {
  return new RunnerError("SERVICE_PROTOCOL_INVALID", { reason });
}

export function notFoundError(kind: string, id: string, details: ErrorDetails): RunnerError {
  return new RunnerError("SERVICE_RESOURCE_NOT_FOUND", { resource: { kind, id }, ...details });
}

export function tooLargeError(subject: string, maximumBytes: number, action?: string): RunnerError {
  const reason = `${subject} is larger than ${maximumBytes} bytes.`;
  return new RunnerError("SERVICE_RESPONSE_TOO_LARGE", { reason, maximumBytes, action });
}

/** Undefined unless the bytes are UTF-8. A byte order mark stays in the text. */
export function decodeExactly(bytes: Uint8Array): string | undefined {
  return isUtf8(bytes) ? Buffer.from(bytes).toString() : undefined;
}

/** Whether every JSON parser would read the same value. */
function isPortable(value: unknown, depth = 1): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null) return value !== undefined;
  return (
    depth <= DEEPEST_NESTING &&
    Object.entries(value).every(([key, item]) => key.isWellFormed() && isPortable(item, depth + 1))
  );
}

/** The value of a reply's body, or undefined unless that is strict JSON. */
export function decodeJson(bytes: Uint8Array): unknown {
  const value = parseJson(decodeExactly(bytes) ?? "");
  return isPortable(value) ? value : undefined;
}

export function conform<Value>(
  subject: string,
  value: unknown,
  schema: z.ZodMiniType<Value>,
): Value {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join(".");
  const complaint = field ? `has a wrong or missing ${field}` : "is not a well-formed JSON object";
  throw protocolError(`${subject} ${complaint}.`);
}

const LONGEST_MESSAGE = 512;
/** With other statuses, the text may be a gateway's page or the service's internals. */
const STATUSES_WITH_MESSAGE = [400, 405, 409, 422];

// biome-ignore format: a table reads best with the codes of a class together
const CLASSES: readonly [code: ErrorCode, statuses: number[], bodyCodes: string[]][] = [
  ["SERVICE_REQUEST_REJECTED", [400, 405, 413, 422], [
    "model_not_found", "model_not_allowed", "model_deprecated", "model_policy_mismatch",
    "invalid_reasoning_effort", "invalid_environment", "invalid_cursor", "invalid_request",
    "invalid_timestamp", "invalid_or_unavailable_code", "invalid_role", "invalid_slug",
    "invalid_name", "invalid_account", "invalid_login", "reserved_slug",
    "immutable_organization_identity", "organization_forbidden"]],
  ["SERVICE_AUTH_REQUIRED", [401, 403], []],
  ["SERVICE_BALANCE_INSUFFICIENT", [402], ["wallet_exhausted"]],
  ["SERVICE_RESOURCE_NOT_FOUND", [404], [
    "organization_not_found", "account_not_found", "program_not_found"]],
  ["SERVICE_WRITE_CONFLICT", [409], [
    "write_conflict", "slug_taken", "ambiguous_login", "organization_deletion_unsupported"]],
  ["SERVICE_UNAVAILABLE", [], [
    "rate_limited", "model_entitlement_unavailable", "provider_tier_unavailable",
    "credit_grants_misconfigured"]],
  ["SERVICE_PREMIUM_MODEL_LOCKED", [], ["paid_top_up_required", "paid_model_required"]],
  ["SERVICE_FEATURE_DISABLED", [], ["feature_disabled"]],
  ["SERVICE_ACCOUNT_SUSPENDED", [], ["account_suspended"]],
];

export const refusalSchema = z.object({
  error: optionalLine,
  code: orAbsent(z.string()),
  run_id: orAbsent(shaped(RUN_ID)),
  model: orAbsent(shaped(MODEL_ID)),
  tier: optionalLine,
  summary: optionalLine,
});

type RefusalBody = Partial<z.infer<typeof refusalSchema>>;

/** By the body's code first, then by the status. `rejectedKey` describes the key that was sent. */
function classify(
  { kind, resource }: ServiceRequest,
  status: number,
  body: RefusalBody,
  rejectedKey?: ErrorDetails,
): [ErrorCode, ErrorDetails?] {
  if (kind === "account") {
    const isDenied = status === 401 || status === 403;
    return isDenied ? ["SERVICE_AUTH_REQUIRED", rejectedKey] : ["SERVICE_UNAVAILABLE"];
  }
  const named = CLASSES.find(([, , bodyCodes]) => bodyCodes.includes(body.code ?? ""));
  const [code] = named ??
    CLASSES.find(([, statuses]) => statuses.includes(status)) ?? ["SERVICE_UNAVAILABLE"];
  const quotable = STATUSES_WITH_MESSAGE.includes(status) && code !== "SERVICE_FEATURE_DISABLED";
  const message = quotable ? body.error?.slice(0, LONGEST_MESSAGE).toWellFormed() : undefined;
  const badKey = status === 401 || body.error === "Invalid API key.";
  const { model, tier, summary } = body;
  return [
    code,
    {
      ...(named && { serviceCode: body.code }),
      ...(message && { serviceMessage: message, reason: `The service said: ${message}` }),
      ...(code === "SERVICE_AUTH_REQUIRED" && badKey && rejectedKey),
      ...(code === "SERVICE_PREMIUM_MODEL_LOCKED" && { model, tier, summary }),
      ...(code === "SERVICE_RESOURCE_NOT_FOUND" &&
        resource && { resource, reason: `The service has no ${resource.kind} ${resource.id}.` }),
    },
  ];
}

/** A reply that is not 2xx. */
export class Refusal extends RunnerError {
  constructor(
    request: ServiceRequest,
    readonly status: number,
    readonly body: RefusalBody,
    rejectedKey?: ErrorDetails,
  ) {
    const [code, details] = classify(request, status, body, rejectedKey);
    super(code, {
      reason: `The service answered HTTP ${status}.`,
      serviceStatus: status,
      ...details,
    });
  }
}

export function isRefusal(error: unknown, status: number): error is Refusal {
  return error instanceof Refusal && error.status === status;
}
