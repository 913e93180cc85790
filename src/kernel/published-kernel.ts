// The published kernel: its entry alone, or with a local copy of its whole release.
import { blameHost, messageOf, RunnerError, systemErrorCode } from "../contract/errors.ts";
import type { Kernel, Library, Retrieval } from "../contract/kernel.ts";
import { InputError } from "../platform/bounded-input.ts";
import { cacheLibrary } from "./library-cache.ts";
import { toMarkdownKernel } from "./markdown-kernel.ts";
import { invalidReleaseError, KERNEL_ORIGIN, releasePath } from "./origin.ts";
import { checkPin, readPin } from "./pin.ts";
import { type CachedRelease, findRelease, keepRelease, listPins } from "./release-cache.ts";
import { type Release, retrieveRelease } from "./retrieve.ts";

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
  checkPin(settings, Object.values(pins), pins.library);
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
