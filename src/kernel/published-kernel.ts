// The published kernel: its entry alone, or with a local copy of its whole release. A verified release
// is cached under every digest that can pin it, so that a pinned run needs no network.
import { join } from "node:path";
import * as z from "zod/mini";
import {
  blameHost,
  messageOf,
  RunnerError,
  systemErrorCode,
  unlessThrown,
} from "../contract/errors.ts";
import type { Kernel, Library, Retrieval } from "../contract/kernel.ts";
import type { Environment } from "../contract/runner.ts";
import { InputError } from "../platform/bounded-input.ts";
import { sha256 } from "../platform/digest.ts";
import { cacheDirectory } from "../platform/environment.ts";
import { readStored, writeCache } from "../platform/private-files.ts";
import { digestLibrary, PUBLISHED_ENTRY } from "./library.ts";
import { cacheLibrary, listInventory } from "./library-cache.ts";
import { checkPin, readPin, toMarkdownKernel } from "./markdown-kernel.ts";
import {
  invalidReleaseError,
  KERNEL_ORIGIN,
  type Release,
  releasePath,
  retrieveRelease,
} from "./origin.ts";

const CACHE_FORMAT = "openprose.kernel-cache/1";

const cacheSchema = z.object({
  schema: z.literal(CACHE_FORMAT),
  release: z.string(),
  text: z.string(),
  /** Absent if a version that retrieved no library wrote the file. */
  inventory: z.optional(z.string()),
});

type CachedRelease = Omit<z.infer<typeof cacheSchema>, "schema">;

/** The digests by which `--kernel-sha256` may name a release. The last two pin every file. */
type Pins = [entry: string] | [entry: string, inventory: string, library: string];

function listPins({ text, inventory }: CachedRelease): Pins {
  const entry = sha256(text);
  if (inventory === undefined) return [entry];
  try {
    const listed = listInventory(inventory);
    const listedEntry = listed.find(({ path }) => path === PUBLISHED_ENTRY);
    if (listedEntry?.sha256 !== entry) throw invalidReleaseError("kernel", "has the wrong digest");
    return [entry, sha256(inventory), digestLibrary(listed)];
  } catch (error) {
    // Whoever asks for the library hears why it cannot be had.
    if (error instanceof InputError) return [entry];
    throw error;
  }
}

function locate(pin: string, env: Environment): string {
  return join(cacheDirectory(env), "kernels", `${pin}.json`);
}

function findRelease(pin: string, env: Environment): CachedRelease | undefined {
  const cached = readStored(locate(pin, env), cacheSchema);
  // A damaged copy has no pins, and is retrieved again.
  const pins = cached && unlessThrown(() => listPins(cached));
  return pins?.includes(pin) ? cached : undefined;
}

/** Releases may share an entry. Its pin stays with the first, or a pinned run would change. */
function keepRelease(release: CachedRelease, env: Environment): void {
  for (const pin of listPins(release)) {
    if (findRelease(pin, env)?.inventory !== undefined) continue;
    writeCache(locate(pin, env), { schema: CACHE_FORMAT, ...release });
  }
}

/** These say that the library is not to be had. The others say that it is not to be trusted. */
const UNAVAILABLE_CODES = [
  "HOST_FAILED",
  "KERNEL_RETRIEVAL_FAILED",
  "STARTUP_TIMEOUT",
  "IMAGE_TOO_LARGE",
];

function toKernel({ release, text }: CachedRelease): Kernel {
  const releaseAddress = KERNEL_ORIGIN + releasePath(release);
  return { ...toMarkdownKernel(text, `kernel-${release}`), releaseAddress };
}

/** Retrieved afresh on every call, unless it is pinned and a copy with that digest is cached. */
async function chooseRelease({ settings, env, interrupts }: Retrieval): Promise<CachedRelease> {
  const pin = readPin(settings);
  const cached = pin && findRelease(pin, env);
  if (cached) return cached;
  const release = await retrieveRelease(interrupts.stop);
  const pins = listPins(release);
  checkPin(settings, pins, pins[2]);
  keepRelease(release, env);
  return release;
}

async function withInventory(cached: CachedRelease, retrieval: Retrieval): Promise<Release> {
  if (cached.inventory !== undefined) return { ...cached, inventory: cached.inventory };
  const release = await retrieveRelease(retrieval.interrupts.stop, cached.release);
  if (release.text !== cached.text)
    throw invalidReleaseError("kernel", "has changed since it was pinned");
  keepRelease(release, retrieval.env);
  return release;
}

function explainFailure(error: unknown): unknown {
  if (error instanceof InputError) {
    const code = error.fault === "too-large" ? "IMAGE_TOO_LARGE" : "KERNEL_RETRIEVAL_FAILED";
    return new RunnerError(code, {
      reason: `The published library ${error.message}.`,
      action: "Use a local kernel, with --kernel.",
    });
  }
  if (!systemErrorCode(error)) return error;
  const reason = `The library cannot be cached: ${messageOf(error)}`;
  const code = blameHost(systemErrorCode(error), reason)
    ? "HOST_FAILED"
    : "KERNEL_RETRIEVAL_FAILED";
  return new RunnerError(code, {
    reason,
    action: "Set XDG_CACHE_HOME to a writable directory with room to spare.",
  });
}

async function retrieveLibrary(release: CachedRelease, retrieval: Retrieval): Promise<Library> {
  try {
    return await cacheLibrary(await withInventory(release, retrieval), retrieval);
  } catch (error) {
    throw explainFailure(error);
  }
}

export async function retrieveEntry(retrieval: Retrieval): Promise<Kernel> {
  return toKernel(await chooseRelease(retrieval));
}

export async function retrieveWhole(retrieval: Retrieval): Promise<Kernel> {
  const release = await chooseRelease(retrieval);
  return { ...toKernel(release), library: await retrieveLibrary(release, retrieval) };
}

/** Without its library a run goes on, unless its pin promises every file. */
export async function retrieveForRun(retrieval: Retrieval): Promise<Kernel> {
  const release = await chooseRelease(retrieval);
  const kernel = toKernel(release);
  try {
    return { ...kernel, library: await retrieveLibrary(release, retrieval) };
  } catch (error) {
    const unavailable =
      error instanceof RunnerError && UNAVAILABLE_CODES.includes(error.problem.code);
    const pinsLibrary = (readPin(retrieval.settings) ?? kernel.sha256) !== kernel.sha256;
    if (!unavailable || pinsLibrary) throw error;
    const message = `There is no copy of the kernel's library at ${kernel.releaseAddress}. ${error.message.replace(/\.?$/, ".")} ${error.problem.action}`;
    return { ...kernel, warning: { code: "LIBRARY_UNAVAILABLE", message } };
  }
}
