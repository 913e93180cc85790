import { relative } from "node:path";

/** Whether `path` is `directory` or lies below it, going by their names alone. */
export function isWithin(directory: string, path: string): boolean {
  return !/^\.\.(\/|$)/.test(relative(directory, path));
}
