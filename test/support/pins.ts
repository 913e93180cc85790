import { existsSync } from "node:fs";
import { join } from "node:path";

/** A path in the node_modules of a pinned version, for the harness whose test folder this is. */
export function findPinned(folder: string, version: string, path: string) {
  const pin = join(folder, "pins", version);
  const found = join(pin, "node_modules", path);
  if (existsSync(found)) return found;
  throw new Error(
    `${pin} is not installed. \`npm test\` installs it for a test that imports its package.json.`,
  );
}

/** For the longest files, which on every version would take CI past its 30 minutes. */
export function dropOldestUnlessAsked(versions: string[]) {
  return process.env.PROSE_TESTS_OLDEST ? versions : versions.slice(1);
}
