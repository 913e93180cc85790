// Asks the kernel origin, and follows its chain of trust: entry redirect, descriptor, inventory, kernel.

import * as z from "zod/mini";
import { interrupted, messageOf, RunnerError } from "../contract/errors.ts";
import { InputError, readStreamUpTo } from "../platform/bounded-input.ts";
import { sha256 } from "../platform/digest.ts";
import { parseJson } from "../platform/parse-json.ts";

export const KERNEL_ORIGIN = "https://pkg.prose.md";
const DEADLINE_MS = 15_000;
const MAX_METADATA_BYTES = 256 * 1024;
/** Room for many more files than a library may have, so that too many of them only warn. */
const MAX_INVENTORY_BYTES = 4 * 1024 * 1024;
const MAX_KERNEL_BYTES = 32 * 1024;
const RELEASE_PATH = /^\/releases\/([A-Za-z0-9][\w.-]{0,127})\/core\/README\.md$/;

const RETRYABLE_STATUSES = [408, 429, 500, 502, 503, 504];

type Stage = "entry" | "descriptor" | "inventory" | "kernel" | "library";

interface OriginResponse {
  status: number;
  location: string | null;
  body: Uint8Array;
}

/** The path below the origin at which a release's files are served. */
export function releasePath(release: string): string {
  return `/releases/${release}/core/`;
}

export function invalidReleaseError(stage: Stage, complaint: string): RunnerError {
  const reason = `The published ${stage} ${complaint}.`;
  return new RunnerError("IMAGE_INVALID", { reason, stage });
}

/** One request: no retry, no redirect followed, and a cap on the body. */
export async function request(
  stage: Stage,
  path: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<OriginResponse> {
  const fail = (cause: string, httpStatus?: number): RunnerError =>
    new RunnerError("KERNEL_RETRIEVAL_FAILED", {
      reason: `The ${stage} request to ${KERNEL_ORIGIN}${path} failed: ${cause}`,
      stage,
      failureKind: httpStatus === undefined ? "transport" : "http",
      origin: KERNEL_ORIGIN,
      httpStatus,
      retryable: httpStatus === undefined || RETRYABLE_STATUSES.includes(httpStatus),
    });
  try {
    const { status, headers, body } = await fetch(KERNEL_ORIGIN + path, {
      headers: { "User-Agent": "OpenProse/0.1" },
      redirect: "manual",
      signal,
    });
    if (stage === "entry" ? status >= 400 : status !== 200) throw fail(`HTTP ${status}`, status);
    const bytes = body ? await readStreamUpTo(body, maxBytes) : new Uint8Array();
    return { status, location: headers.get("location"), body: bytes };
  } catch (error) {
    if (error instanceof RunnerError) throw error;
    if (!(error instanceof InputError)) throw fail(messageOf(error));
    const reason = `The published ${stage} ${error.message}.`;
    throw new RunnerError("IMAGE_TOO_LARGE", { reason, stage, maximumBytes: maxBytes });
  }
}

/** Gives `retrieve` a signal that also aborts at a deadline, and names whichever cut it short. */
export async function withDeadline<Value>(
  subject: string,
  interrupt: AbortSignal,
  retrieve: (signal: AbortSignal) => Promise<Value>,
  limitMs = DEADLINE_MS,
): Promise<Value> {
  const deadline = AbortSignal.timeout(limitMs);
  try {
    return await retrieve(AbortSignal.any([interrupt, deadline]));
  } catch (error) {
    if (interrupt.aborted) throw interrupted(interrupt);
    if (!deadline.aborted) throw error;
    throw new RunnerError("STARTUP_TIMEOUT", {
      reason: `${KERNEL_ORIGIN} did not deliver ${subject} within ${limitMs / 1000} s.`,
      action: "Run it again, or use a saved copy with --kernel.",
    });
  }
}

const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

export interface Release {
  release: string;
  /** Of the entry. */
  text: string;
  /** JSON, as it was served. */
  inventory: string;
}

const inventorySchema = z.object({
  "README.md": z.object({ mode: z.literal("100644"), sha256: z.string() }),
});

function descriptorSchema(release: string): z.ZodMiniType<{ inventory_sha256: string }> {
  return z.object({
    identity: z.literal("openprose/core"),
    release: z.literal(release),
    exports: z.object({ entry: z.literal("README.md") }),
    inventory: z.literal(`releases/${release}/core/inventory.json`),
    inventory_sha256: z.string(),
    source: z.object({ commit: z.string().check(z.regex(/^[0-9a-f]{40}$/)) }),
  });
}

async function findCurrentRelease(signal: AbortSignal): Promise<string> {
  const { status, location } = await request("entry", "/kernel.md", MAX_METADATA_BYTES, signal);
  const path = location?.startsWith(KERNEL_ORIGIN)
    ? location.slice(KERNEL_ORIGIN.length)
    : location;
  const release = RELEASE_PATH.exec(path ?? "")?.[1];
  if (release && REDIRECT_STATUSES.includes(status)) return release;
  throw invalidReleaseError("entry", "does not redirect to a release on the same origin");
}

function parse<Value>(stage: Stage, body: Uint8Array, schema: z.ZodMiniType<Value>): Value {
  const parsed = schema.safeParse(parseJson(new TextDecoder().decode(body)));
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join(".");
  const complaint = field ? `has a wrong or missing ${field}` : "is not a JSON object";
  throw invalidReleaseError(stage, complaint);
}

async function followChain(release: string, signal: AbortSignal): Promise<Release> {
  const get = async (stage: Stage, name: string, maxBytes: number): Promise<Uint8Array> =>
    (await request(stage, releasePath(release) + name, maxBytes, signal)).body;

  const descriptor = await get("descriptor", "descriptor.json", MAX_METADATA_BYTES);
  const { inventory_sha256 } = parse("descriptor", descriptor, descriptorSchema(release));
  const inventory = await get("inventory", "inventory.json", MAX_INVENTORY_BYTES);
  if (sha256(inventory) !== inventory_sha256)
    throw invalidReleaseError("inventory", "has the wrong digest");
  const expected = parse("inventory", inventory, inventorySchema)["README.md"].sha256;
  const kernel = await get("kernel", "README.md", MAX_KERNEL_BYTES);
  if (sha256(kernel) !== expected) throw invalidReleaseError("kernel", "has the wrong digest");

  // Decoding drops a BOM and mends bad bytes; either shows in the digest.
  const text = new TextDecoder().decode(kernel);
  if (text === "" || sha256(text) !== expected || /[\0\r]/.test(text)) {
    throw invalidReleaseError("kernel", "is empty, or is not UTF-8 without BOM, NUL and CR");
  }
  return { release, text, inventory: new TextDecoder().decode(inventory) };
}

/** The release of that name, or else the current one. */
export function retrieveRelease(interrupt: AbortSignal, name?: string): Promise<Release> {
  return withDeadline("the kernel", interrupt, async (signal) =>
    followChain(name ?? (await findCurrentRelease(signal)), signal),
  );
}
