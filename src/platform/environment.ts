// Reads an environment that the caller passes; never this process's own.
import { isAbsolute } from "node:path";
import type { Environment } from "../contract/runner.ts";

/** Enough to start a program, and no way to a user's files or accounts. */
export const BASICS = ["PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "__CF_USER_TEXT_ENCODING"];

export function matchesName(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) =>
    pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern,
  );
}

/** The variables whose names match; a final `*` stands for a family. */
export function pickVariables(
  env: Environment,
  patterns: readonly string[],
): Record<string, string> {
  const picked: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && matchesName(patterns, name)) picked[name] = value;
  }
  return picked;
}

/** PATH without its relative entries, which would find a program in the workspace. */
export function pickAbsolutePath(env: Environment): string {
  return (env.PATH ?? "").split(":").filter(isAbsolute).join(":");
}

export function findOnPath(name: string, env: Environment): string | undefined {
  const PATH = pickAbsolutePath(env);
  return (PATH && Bun.which(name, { PATH })) || undefined;
}
