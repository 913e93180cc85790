import { join } from "node:path";
import * as z from "zod/mini";
import type { Kernel } from "../contract/kernel.ts";
import type { Environment } from "../contract/runner.ts";
import type { Settings } from "../contract/setting.ts";
import { sha256 } from "../platform/digest.ts";
import { readStored, writeCache } from "../platform/private-files.ts";
import { cacheDirectory } from "../platform/user-directories.ts";
import { markdownKernel } from "./markdown-kernel.ts";
import { checkPin, pinnedSha256 } from "./pin.ts";
import { type Release, retrieveRelease } from "./retrieve.ts";

const CACHE_FORMAT = "openprose.kernel-cache/1";
const cacheSchema = z.object({
  schema: z.literal(CACHE_FORMAT),
  release: z.string(),
  text: z.string(),
});

function toKernel({ release, text }: Release): Kernel {
  return markdownKernel(text, `kernel-${release}`);
}

/** Retrieved afresh on every call, unless it is pinned and a copy with that digest is cached. */
export async function publishedKernel(
  settings: Settings,
  env: Environment,
  interrupt: AbortSignal,
): Promise<Kernel> {
  const pin = pinnedSha256(settings);
  if (pin === undefined) return toKernel(await retrieveRelease(interrupt));

  const path = join(cacheDirectory(env), "kernels", `${pin}.json`);
  const cached = readStored(path, cacheSchema);
  if (cached && sha256(cached.text) === pin) return toKernel(cached);
  const release = await retrieveRelease(interrupt);
  checkPin(settings, [sha256(release.text)]);
  writeCache(path, { schema: CACHE_FORMAT, ...release });
  return toKernel(release);
}
