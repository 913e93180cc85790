// The real programs that test/harnesses/package.json pins.
import { dirname, join } from "node:path";

const PACKAGES = join(import.meta.dir, "../harnesses/node_modules");

export const CLAUDE_VERSIONS = ["2.1.243", "2.1.358"] as const;
export const CODEX_VERSIONS = ["0.149.0", "0.177.3"] as const;

const ALIASES = {
  "2.1.243": "claude-old",
  "2.1.358": "claude-new",
  "0.149.0": "codex-old",
  "0.177.3": "codex-new",
  "0.160.0": "codex-unlisted",
};

export function realClaude(version = "2.1.358") {
  const platformPackage = `@anthropic-ai/claude-code-${process.platform}-${process.arch}`;
  const from = join(PACKAGES, ALIASES[version]);
  return join(dirname(Bun.resolveSync(`${platformPackage}/package.json`, from)), "claude");
}

/** npm's launcher, which is what users have on PATH. */
export function realCodex(version = "0.177.3") {
  return join(PACKAGES, ALIASES[version], "bin/codex.js");
}

export function realOmp() {
  return join(PACKAGES, ".bin/omp");
}
