// The service names a run's files, so no name is trusted to stay inside a directory.
import { protocolError } from "./wire.ts";

export const MARKER = ".prose-run-manifest.json";
export const MARKER_DRAFT = `${MARKER}.partial`;

const LONGEST_PATH = 1024;

function refuse(path: string, complaint: string): never {
  const shown = JSON.stringify(path.slice(0, LONGEST_PATH));
  throw protocolError(`The run lists the file ${shown}, which ${complaint}.`);
}

export function checkPath(path: string): void {
  const stray = path.split("/").some((segment) => ["", ".", ".."].includes(segment));
  if (stray || /[\\\p{Cc}]/u.test(path)) refuse(path, "is not a plain relative path");
  if (path.length > LONGEST_PATH) refuse(path, `is longer than ${LONGEST_PATH} characters`);
}

/** Throws unless all the paths can be written under one new directory, beside the marker. */
export function checkPaths(paths: readonly string[]): void {
  const files = new Set<string>();
  for (const path of paths) {
    checkPath(path);
    if (files.has(path)) refuse(path, "it lists twice");
    files.add(path);
    // Compared in lower case, since a file system may ignore case.
    const top = path.split("/", 1).join().toLowerCase();
    if (top === MARKER || top === MARKER_DRAFT) refuse(path, "has the name of the marker");
  }
  for (const path of paths) {
    for (const { index } of path.matchAll(/\//g)) {
      if (files.has(path.slice(0, index))) refuse(path, "is inside another of its files");
    }
  }
}
