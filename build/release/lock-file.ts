// Reads package-lock.json, for the versions, licences and digests of what a release contains.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { devDependencies } from "../../package.json";
import { ROOT } from "../script.ts";

export const BUN_VERSION = devDependencies.bun;

const entrySchema = z.object({
  version: z.string(),
  integrity: z.optional(z.string()),
  license: z.optional(z.string()),
  dev: z.optional(z.boolean()),
});
const lockSchema = z.object({ packages: z.record(z.string(), entrySchema) });

export interface LockedPackage extends z.infer<typeof entrySchema> {
  name: string;
  /** Relative to the repository. */
  path: string;
}

export function readLockedPackages(): LockedPackage[] {
  const lock = lockSchema.parse(JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8")));
  return Object.entries(lock.packages)
    .filter(([path]) => path !== "")
    .map(([path, entry]) => ({ ...entry, path, name: path.replace(/.*node_modules\//, "") }));
}

/** The libraries that the bundler may include, which leaves out Bun and type declarations. */
export function listLibraries(): LockedPackage[] {
  return readLockedPackages().filter(
    ({ dev, name }) => !dev && !/^@(oven|types)\/|-types$/.test(name),
  );
}
