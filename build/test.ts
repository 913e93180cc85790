// Installs and builds what the chosen tests need, and runs them.
import { script } from "./script.ts";
import { BUILT_VARIABLE } from "./test/binaries.ts";
import { chooseIsolation } from "./test/isolation.ts";
import { findNeeds, meetNeeds } from "./test/needs.ts";
import { runInPool } from "./test/pool.ts";
import { runFile } from "./test/run-file.ts";
import { listTestFiles, selectTests } from "./test/selection.ts";

const USAGE = `Usage: npm test -- [PATTERN...] [options of bun test]

  PATTERN   run the files that have it in their path. Default: all but *.slow.test.ts
  --all     with no PATTERN, run the slow files too`;

await script(USAGE, async () => {
  const { files, options } = selectTests(process.argv.slice(2), listTestFiles());
  meetNeeds(files);
  process.env[BUILT_VARIABLE] = findNeeds(files).binaries.join();
  const run = { isolation: chooseIsolation(), options, live: files.length === 1 };

  let passed = 0;
  const [failed, skipped]: [string[], string[]] = [[], []];
  await runInPool(files, async (file) => {
    const began = performance.now();
    const result = await runFile(file, run);
    const seconds = ((performance.now() - began) / 1000).toFixed(1).padStart(6);
    const ok = result.failed.length === 0;
    if (!ok) console.log(result.output);
    console.log(`${ok ? "ok  " : "FAIL"}${seconds}s  ${file} (${result.passed})`);
    passed += result.passed;
    failed.push(...result.failed.map((name) => `failed: ${file}: ${name}`));
    skipped.push(...result.skipped.map((name) => `skipped: ${file}: ${name}`));
  });

  if (passed + failed.length + skipped.length === 0) failed.push("failed: no test has that name");
  console.log(["", ...skipped, ...failed, `${passed} passed, ${failed.length} failed`].join("\n"));
  if (failed.length > 0) process.exitCode = 1;
});
