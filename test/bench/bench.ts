// prose beside its peers and the bare harness, in one run. See docs/performance.md.
// Usage: bun run bench [short] [library] [stream] [real] [version] [latency]
import { cpus } from "node:os";
import { join } from "node:path";
import { execute, ROOT } from "../../build/script.ts";
import { Sandbox } from "../support/sandbox.ts";
import { printScores, type Score } from "./scorecard.ts";
import { latency } from "./works/latency.ts";
import { library } from "./works/library.ts";
import { longStream } from "./works/long-stream.ts";
import { realHarnesses } from "./works/real-harnesses.ts";
import { shortRun } from "./works/short-run.ts";
import { version } from "./works/version.ts";

const WORKS = {
  short: shortRun,
  library,
  stream: longStream,
  real: realHarnesses,
  version,
  latency,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WORKS);
if (!chosen.every((name) => Object.hasOwn(WORKS, name))) {
  console.error(`Choose among: ${Object.keys(WORKS).join(", ")}`);
  process.exit(2);
}

using scratch = new Sandbox();
execute([process.execPath, "build/build.ts", "--release", "--outdir", scratch.bin], ROOT);
console.log(`${cpus().length} cores of ${cpus()[0].model}, ${process.platform} ${process.arch}\n`);

const scores: Score[] = [];
for (const name of chosen) scores.push(...(await WORKS[name](join(scratch.bin, "prose"))));
printScores(scores);
