// Prime is not on npm, so tests use a stand-in unless this machine has the real one.
import { join } from "node:path";
import { shellWords } from "../../../src/platform/shell-words.ts";
import type { Scratch } from "../../support/scratch.ts";
import type { Quirks } from "./stand-in/quirks.ts";

export const realPrime = Bun.which("prime-agent");

/** Always the stand-in, for what the real one cannot be made to do on demand. */
export function installFakePrime(box: Scratch, quirks: Quirks = {}) {
  const program = [process.execPath, "--no-env-file", "--config=/dev/null"];
  const words = [...program, join(import.meta.dir, "stand-in/client.ts"), JSON.stringify(quirks)];
  return box.script("prime-agent", `exec ${shellWords(words)} "$@"`);
}

/** Puts `prime-agent` on its PATH: the real one if there is one, else the stand-in. */
export function installPrime(box: Scratch) {
  if (!realPrime) return installFakePrime(box);
  return box.script("prime-agent", `exec ${shellWords([realPrime])} "$@"`);
}
