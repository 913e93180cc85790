// The arguments that give Claude the user's access, the libraries to read, and the tools that options add.
import { isWithin } from "../../platform/paths.ts";
import type { LaunchRequest } from "../adapter.ts";
import { option } from "../option.ts";
import { type Access, listWorkspaceTools, WEB_TOOLS } from "./access.ts";
import { fitsInFlag, writePathRule } from "./rules.ts";

/** Denies edits to our cache only where writes could reach it, since that also stops `cp` from it. */
function guardCache(cache: string | undefined, access: Access): string[] {
  if (!cache || access.mode === "bypassPermissions" || isWithin(cache, access.cwd)) return [];
  const overlaps = (root: string): boolean => isWithin(root, cache) || isWithin(cache, root);
  // On the default profile, the user's own settings may add any directory.
  const exposed = !access.workspaceTools || [access.cwd, ...access.directories].some(overlaps);
  return exposed ? [writePathRule("Edit", cache, true)] : [];
}

function composeSettings(
  access: Access,
  { libraries, mcpEndpoints }: LaunchRequest,
  more: object,
): string | undefined {
  const allow = [
    ...access.allowed.filter((rule) => !fitsInFlag(rule)),
    // A Read rule, since --add-dir would let acceptEdits change the library.
    ...libraries.map(({ directory }) => writePathRule("Read", directory, true)),
    ...(access.web ? WEB_TOOLS : []),
    ...mcpEndpoints.map(({ name }) => `mcp__${name}`),
  ];
  const deny = libraries.flatMap(({ cache }) => guardCache(cache, access));
  const settings = {
    ...(allow.length > 0 && { permissions: { allow, deny } }),
    // In plan mode a second model would decide which commands run, and let some of them write.
    ...(access.mode === "plan" && { useAutoModeDuringPlan: false }),
    ...more,
  };
  return Object.keys(settings).length > 0 ? JSON.stringify(settings) : undefined;
}

/** `settings` join ours, since Claude takes only one --settings. */
export function listPermissionArguments(
  access: Access,
  request: LaunchRequest,
  settings: object,
): string[] {
  return [
    // A project's settings can redirect the key or run a helper, so no route loads them.
    ...["--setting-sources", access.workspaceTools ? "" : "user"],
    ...(access.workspaceTools ? ["--tools", listWorkspaceTools(access).join(",")] : []),
    ...option("--permission-mode", access.mode),
    ...option("--settings", composeSettings(access, request, settings)),
    ...access.directories.flatMap((directory) => ["--add-dir", directory]),
    ...access.allowed.filter(fitsInFlag).flatMap((rule) => ["--allowedTools", rule]),
    ...access.denied.flatMap((rule) => ["--disallowedTools", rule]),
  ];
}
