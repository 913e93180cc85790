import { dirname, relative } from "node:path";

/** Whether `path` is `directory` or lies below it, going by their names alone. */
export function isWithin(directory: string, path: string): boolean {
  return !/^\.\.(\/|$)/.test(relative(directory, path));
}

export function isWithinAny(directories: readonly string[], path: string): boolean {
  return directories.some((directory) => isWithin(directory, path));
}

/** This directory, and each above it up to the root. */
export function listAncestors(directory: string): string[] {
  const parent = dirname(directory);
  return parent === directory ? [directory] : [directory, ...listAncestors(parent)];
}

/** Replaces a leading `~`, which no shell expands in a file, between quotes or after `--flag=`. */
export function expandHome(path: string, home: string): string {
  if (path === "~") return home;
  return path.startsWith("~/") ? home.replace(/\/$/, "") + path.slice(1) : path;
}
