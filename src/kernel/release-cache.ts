// Verified releases, each under every digest that can pin it, so that a pinned run needs no network.
import { join } from "node:path";
import * as z from "zod/mini";
import type { Environment } from "../contract/runner.ts";
import { InputError } from "../platform/bounded-input.ts";
import { sha256 } from "../platform/digest.ts";
import { readStored, writeCache } from "../platform/private-files.ts";
import { cacheDirectory } from "../platform/user-directories.ts";
import { listInventory } from "./inventory.ts";
import { digestLibrary, PUBLISHED_ENTRY } from "./library.ts";
import { invalidReleaseError } from "./origin.ts";

const CACHE_FORMAT = "openprose.kernel-cache/1";
const cacheSchema = z.object({
  schema: z.literal(CACHE_FORMAT),
  release: z.string(),
  text: z.string(),
  /** Absent if a version that retrieved no library wrote the file. */
  inventory: z.optional(z.string()),
});

export type CachedRelease = Omit<z.infer<typeof cacheSchema>, "schema">;

/** The digests by which `--kernel-sha256` may name a release. The last two pin every file. */
export interface Pins {
  entry: string;
  inventory?: string;
  library?: string;
}

export function listPins({ text, inventory }: CachedRelease): Pins {
  const entry = sha256(text);
  if (inventory === undefined) return { entry };
  try {
    const listed = listInventory(inventory);
    const listedEntry = listed.find(({ path }) => path === PUBLISHED_ENTRY);
    if (listedEntry?.sha256 !== entry) throw invalidReleaseError("kernel", "has the wrong digest");
    return { entry, inventory: sha256(inventory), library: digestLibrary(listed) };
  } catch (error) {
    // Whoever asks for the library hears why it cannot be had.
    if (error instanceof InputError) return { entry };
    throw error;
  }
}

function locate(pin: string, env: Environment): string {
  return join(cacheDirectory(env), "kernels", `${pin}.json`);
}

export function findRelease(pin: string, env: Environment): CachedRelease | undefined {
  const cached = readStored(locate(pin, env), cacheSchema);
  try {
    return cached && Object.values(listPins(cached)).includes(pin) ? cached : undefined;
  } catch {
    // A damaged copy is retrieved again.
    return undefined;
  }
}

/** Releases may share an entry. Its pin stays with the first, or a pinned run would change. */
export function keepRelease(release: CachedRelease, env: Environment): void {
  for (const pin of Object.values(listPins(release))) {
    if (findRelease(pin, env)?.inventory !== undefined) continue;
    writeCache(locate(pin, env), { schema: CACHE_FORMAT, ...release });
  }
}
