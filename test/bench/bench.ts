// prose beside its peers and the bare harness, in one run. See docs/performance.md.
// Usage: bun run bench [short] [library] [stream] [memory] [real] [version] [latency] [meter] [sandbox] [record] [api]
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
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WORKS);
if (!chosen.every((name) => Object.hasOwn(WORKS, name))) {
  console.error(`Choose among: ${Object.keys(WORKS).join(", ")}`);
  process.exit(2);
}

const files = chosen.map((name) => `test/bench/works/${WORKS[name]}`);
meetNeeds(files);

using scratch = new Scratch();

function build(name: string, isNative: boolean) {
  const argv = [
    process.execPath,
    "build/build.ts",
    "--release",
    "--outdir",
    join(scratch.root, name),
  ];
  execute(["env", `OPENPROSE_BUILD_NATIVE=${Number(isNative)}`, ...argv], ROOT);
  return join(scratch.root, name, "prose");
}

// As a release has it for its builder's platform, and as npm compiles it.
const binaries = [build("native", true), build("bytecode", false)];
console.log(`${cpus().length} cores of ${cpus()[0].model}, ${process.platform} ${process.arch}\n`);

const scores: Score[] = [];
for (const file of files) {
  const { measure } = await import(join(ROOT, file));
  scores.push(...(await measure(...binaries)));
}
printScores(scores);
