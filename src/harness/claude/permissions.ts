// The arguments that give Claude the user's access, and the library to read.
import type { Library } from "../../contract/kernel.ts";
import { isWithin } from "../../platform/paths.ts";
import { option } from "../option.ts";
import type { Access } from "./access.ts";
import { fitsInFlag, writePathRule } from "./rules.ts";

/** A deny rule also stops `cp` from the cache, so it is given only where writes could reach it. */
function guardCache(cache: string | undefined, access: Access): string[] {
  if (!cache || access.mode === "bypassPermissions" || isWithin(cache, access.cwd)) return [];
  const overlaps = (root: string): boolean => isWithin(root, cache) || isWithin(cache, root);
  // On the default profile, the user's own settings may add any directory.
  const exposed = !access.workspaceTools || [access.cwd, ...access.directories].some(overlaps);
  return exposed ? [writePathRule("Edit", cache, true)] : [];
}

function composeSettings(access: Access, library: Library | undefined): string | undefined {
  const allow = access.allowed.filter((rule) => !fitsInFlag(rule));
  // Not --add-dir, which would let acceptEdits change it.
  if (library) allow.push(writePathRule("Read", library.directory, true));
  const deny = guardCache(library?.cache, access);
  const settings = {
    ...(allow.length > 0 && { permissions: { allow, deny } }),
    // Otherwise a second model decides which commands run, and lets some of them write.
    ...(access.mode === "plan" && { useAutoModeDuringPlan: false }),
  };
  return Object.keys(settings).length > 0 ? JSON.stringify(settings) : undefined;
}

export function listPermissionArguments(access: Access, library: Library | undefined): string[] {
  return [
    ...option("--permission-mode", access.mode),
    ...option("--settings", composeSettings(access, library)),
    ...access.directories.flatMap((directory) => ["--add-dir", directory]),
    ...access.allowed.filter(fitsInFlag).flatMap((rule) => ["--allowedTools", rule]),
    ...access.denied.flatMap((rule) => ["--disallowedTools", rule]),
  ];
}
