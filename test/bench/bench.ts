// prose beside its peers and the bare harness, in one run. See docs/performance.md.
// Usage: bun run bench [short] [library] [stream] [memory] [real] [version] [latency] [meter] [sandbox] [record] [api] [commands]
import { cpus } from "node:os";
import { join } from "node:path";
import { execute, ROOT } from "../../build/script.ts";
import { meetNeeds } from "../../build/test/needs.ts";
import { Scratch } from "../support/scratch.ts";
import { printScores, type Score } from "./scorecard.ts";

/** Each is loaded only if chosen, and exports `measure`. */
const WORKS = {
  short: "short-run.ts",
  library: "library.ts",
  stream: "long-stream.ts",
  memory: "huge-inputs.ts",
  real: "real-harnesses.ts",
  version: "version.ts",
  latency: "latency.ts",
  meter: "meter.ts",
  sandbox: "sandbox.ts",
  record: "record.ts",
  api: "api.ts",
  commands: "commands.ts",
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WORKS);
if (!chosen.every((name) => Object.hasOwn(WORKS, name))) {
  console.error(`Choose among: ${Object.keys(WORKS).join(", ")}`);
  process.exit(2);
}

const files = chosen.map((name) => `test/bench/works/${WORKS[name]}`);
meetNeeds(files);

using scratch = new Scratch();

/** As a user gets it: packed, installed, and compiled by its first start. */
function installWithNpm() {
  const pack = ["npm", "pack", "--silent", "--pack-destination", scratch.root];
  const tarball = join(scratch.root, execute(pack, ROOT).trim());
  execute(
    ["npm", "install", "-g", "--silent", "--prefix", join(scratch.root, "npm"), tarball],
    ROOT,
  );
  const [binary, began] = [join(scratch.root, "npm/bin/prose"), performance.now()];
  execute([binary, "--version"], scratch.root);
  console.log(`The first start took ${((performance.now() - began) / 1000).toFixed(1)} s.`);
  return binary;
}

/** As the platforms without machine code get it. */
function buildBytecode() {
  const build = [process.execPath, "build/build.ts", "--release", "--outdir", scratch.root];
  execute(["env", "OPENPROSE_BUILD_NATIVE=0", ...build], ROOT);
  return join(scratch.root, "prose");
}

const binaries = [installWithNpm(), buildBytecode()];
console.log(`${cpus().length} cores of ${cpus()[0].model}, ${process.platform} ${process.arch}\n`);

const scores: Score[] = [];
for (const file of files) {
  const { measure } = await import(join(ROOT, file));
  scores.push(...(await measure(...binaries)));
}
printScores(scores);
