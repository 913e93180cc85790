// The arguments that give Claude the user's access, and the library to read.
import type { Library } from "../../contract/kernel.ts";
import { isWithin } from "../../platform/paths.ts";
import { option } from "../option.ts";
import { type Access, WORKSPACE_TOOLS } from "./access.ts";
import { fitsInFlag, writePathRule } from "./rules.ts";

/** Denies edits to our cache only where writes could reach it, since that also stops `cp` from it. */
function guardCache(cache: string | undefined, access: Access): string[] {
  if (!cache || access.mode === "bypassPermissions" || isWithin(cache, access.cwd)) return [];
  const overlaps = (root: string): boolean => isWithin(root, cache) || isWithin(cache, root);
  // On the default profile, the user's own settings may add any directory.
  const exposed = !access.workspaceTools || [access.cwd, ...access.directories].some(overlaps);
  return exposed ? [writePathRule("Edit", cache, true)] : [];
}

function composeSettings(access: Access, library: Library | undefined): string | undefined {
  const allow = access.allowed.filter((rule) => !fitsInFlag(rule));
  // A Read rule, since --add-dir would let acceptEdits change the library.
  if (library) allow.push(writePathRule("Read", library.directory, true));
  const deny = guardCache(library?.cache, access);
  const settings = {
    ...(allow.length > 0 && { permissions: { allow, deny } }),
    // In plan mode a second model would decide which commands run, and let some of them write.
    ...(access.mode === "plan" && { useAutoModeDuringPlan: false }),
  };
  return Object.keys(settings).length > 0 ? JSON.stringify(settings) : undefined;
}

export function listPermissionArguments(access: Access, library: Library | undefined): string[] {
  return [
    // A project's settings can redirect the key or run a helper, so no route loads them.
    ...["--safe-mode", "--setting-sources", access.workspaceTools ? "" : "user"],
    ...(access.workspaceTools ? ["--tools", WORKSPACE_TOOLS.join(",")] : []),
    ...option("--permission-mode", access.mode),
    ...option("--settings", composeSettings(access, library)),
    ...access.directories.flatMap((directory) => ["--add-dir", directory]),
    ...access.allowed.filter(fitsInFlag).flatMap((rule) => ["--allowedTools", rule]),
    ...access.denied.flatMap((rule) => ["--disallowedTools", rule]),
  ];
}
