// Where `workspace-write` lets the agent write. It may read everywhere, in every mode.
import { join } from "node:path";
import type { Library } from "../../contract/kernel.ts";
import { isWithin } from "../../platform/paths.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { GUARDED_NAMES } from "./mount-points.ts";
import { toOverrides } from "./overrides.ts";
import { findStateDirectory } from "./state-directory.ts";

/** Real paths. Where they nest, the innermost decides. */
export interface Access {
  /** The workspace and the added directories. */
  roots: string[];
  /** `.agents/prose`, unless a link or a file is in its way. */
  state: string | undefined;
  /** Our own directories, which no option opens. */
  reserved: string[];
  /** A library outside the roots, which could be written if it lay below /tmp. */
  library: string | undefined;
}

interface Places {
  cwd: string;
  added: readonly string[];
  cache: string | undefined;
  home: string | undefined;
  library: Library | undefined;
}

export function planAccess({ cwd, added, cache, home, library }: Places): Access {
  const roots = [cwd, ...added];
  const isOriginalInRoots =
    library && !library.cache && roots.some((root) => isWithin(root, library.directory));
  return {
    roots,
    state: findStateDirectory(cwd),
    reserved: [cache, home].flatMap((path) => path ?? []),
    library: isOriginalInRoots ? undefined : library?.directory,
  };
}

/** Our exceptions to Codex's own rules. */
function listExceptions({ state, reserved, library }: Access): [string, "read" | "write"][] {
  const readable = [...reserved, ...(library ? [library] : [])];
  const exceptions = readable.map((path): [string, "read"] => [path, "read"]);
  return state ? [...exceptions, [state, "write"]] : exceptions;
}

/** `--sandbox workspace-write` takes no exceptions, so a permission profile extends it instead. */
export function selectProfile(access: Access, network: boolean | undefined): string[] {
  // As a plain key, a path that holds `*` or `[` would be refused as a pattern.
  const entries = listExceptions(access).map(([path, mode]) => [path, { ".": mode }]);
  return toOverrides({
    default_permissions: "prose",
    "permissions.prose": {
      extends: ":workspace",
      filesystem: Object.fromEntries(entries),
      network: { enabled: network ?? false },
    },
  });
}

export function isWritable(access: Access, path: string): boolean {
  const rules = [...access.roots, realDirectory("/tmp") ?? "/tmp"].flatMap((root) => [
    [root, "write"] as const,
    ...GUARDED_NAMES.map((name) => [join(root, name), "read"] as const),
  ]);
  const matching = [...rules, ...listExceptions(access)].filter(([at]) => isWithin(at, path));
  const innermost = Math.max(...matching.map(([at]) => at.length));
  return matching.some(([at, mode]) => at.length === innermost && mode === "write");
}
