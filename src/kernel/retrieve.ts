// The chain of trust: entry redirect, descriptor, inventory, kernel.
import * as z from "zod/mini";
import { interrupted, RunnerError } from "../contract/errors.ts";
import { parseJson } from "../platform/canonical-json.ts";
import { sha256 } from "../platform/digest.ts";
import { KERNEL_ORIGIN, type Reply, request, type Stage } from "./origin.ts";

const DEADLINE_MS = 15_000;
const MAX_METADATA_BYTES = 256 * 1024;
const MAX_KERNEL_BYTES = 32 * 1024;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const RELEASE_PATH = /^\/releases\/([A-Za-z0-9][\w.-]{0,127})\/core\/README\.md$/;

export interface Release {
  release: string;
  text: string;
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

function invalid(stage: Stage, complaint: string): RunnerError {
  return new RunnerError("IMAGE_INVALID", {
    reason: `The published ${stage} ${complaint}.`,
    stage,
  });
}

function releaseOf({ status, location }: Reply): string {
  const path = location?.startsWith(KERNEL_ORIGIN)
    ? location.slice(KERNEL_ORIGIN.length)
    : location;
  const release = RELEASE_PATH.exec(path ?? "")?.[1];
  if (release && REDIRECT_STATUSES.includes(status)) return release;
  throw invalid("entry", "does not redirect to a release on the same origin");
}

function parse<Value>(stage: Stage, body: Uint8Array, schema: z.ZodMiniType<Value>): Value {
  const parsed = schema.safeParse(parseJson(new TextDecoder().decode(body)));
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join(".");
  throw invalid(stage, field ? `has a wrong or missing ${field}` : "is not a JSON object");
}

async function followChain(signal: AbortSignal): Promise<Release> {
  const release = releaseOf(await request("entry", "/kernel.md", MAX_METADATA_BYTES, signal));
  const get = async (stage: Stage, name: string, maxBytes: number): Promise<Uint8Array> =>
    (await request(stage, `/releases/${release}/core/${name}`, maxBytes, signal)).body;

  const descriptor = await get("descriptor", "descriptor.json", MAX_METADATA_BYTES);
  const { inventory_sha256 } = parse("descriptor", descriptor, descriptorSchema(release));
  const inventory = await get("inventory", "inventory.json", MAX_METADATA_BYTES);
  if (sha256(inventory) !== inventory_sha256) throw invalid("inventory", "has the wrong digest");
  const expected = parse("inventory", inventory, inventorySchema)["README.md"].sha256;
  const kernel = await get("kernel", "README.md", MAX_KERNEL_BYTES);
  if (sha256(kernel) !== expected) throw invalid("kernel", "has the wrong digest");

  // Decoding drops a BOM and mends bad bytes; either shows in the digest.
  const text = new TextDecoder().decode(kernel);
  if (text === "" || sha256(text) !== expected || /[\0\r]/.test(text)) {
    throw invalid("kernel", "is empty, or is not UTF-8 without BOM, NUL and CR");
  }
  return { release, text };
}

export async function retrieveRelease(interrupt: AbortSignal): Promise<Release> {
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  try {
    return await followChain(AbortSignal.any([interrupt, deadline]));
  } catch (error) {
    if (interrupt.aborted) throw interrupted(interrupt);
    if (!deadline.aborted) throw error;
    throw new RunnerError("STARTUP_TIMEOUT", {
      reason: `${KERNEL_ORIGIN} did not deliver the kernel within ${DEADLINE_MS / 1000} s.`,
      action: "Run it again, or use a saved copy with --kernel FILE.",
    });
  }
}
