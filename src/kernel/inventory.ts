// The files of a published release, as its inventory lists them.
import * as z from "zod/mini";
import type { LibraryFile } from "../contract/kernel.ts";
import { InputError } from "../platform/bounded-input.ts";
import { checkLimits, isIgnored } from "./library.ts";
import { invalidReleaseError } from "./origin.ts";

const entrySchema = z.object({ mode: z.enum(["100644", "100755"]), sha256: z.string() });

export interface ListedFile extends LibraryFile {
  executable: boolean;
}

function staysInside(path: string): boolean {
  const plain = path.split("/").every((name) => !["", ".", ".."].includes(name));
  return plain && path.isWellFormed() && !/[\\\0]/.test(path);
}

/** Throws IMAGE_INVALID for a path that leads out, and an InputError for what we cannot copy. */
export function listInventory(inventory: string): ListedFile[] {
  const entries = Object.entries(z.record(z.string(), z.unknown()).parse(JSON.parse(inventory)));
  const [astray] = entries.find(([path]) => !staysInside(path)) ?? [];
  if (astray !== undefined) {
    throw invalidReleaseError(
      "inventory",
      `names ${JSON.stringify(astray)}, which is no path in its release`,
    );
  }
  checkLimits(entries.length, 0);
  return entries.flatMap(([path, entry]) => {
    if (isIgnored(path)) return [];
    const { data } = entrySchema.safeParse(entry);
    if (!data) throw new InputError("unreadable", `holds ${path}, which is not a regular file`);
    return { path, sha256: data.sha256, executable: data.mode === "100755" };
  });
}
