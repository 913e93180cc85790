// Runs one test file in a `bun test` of its own, and counts its tests from the JUnit report.
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describeLeftovers, removeTree } from "../../src/platform/remove-tree.ts";
import { ROOT } from "../script.ts";
import type { Isolation } from "./isolation.ts";

const TEST_LIMIT_MS = 120_000;

export interface FileResult {
  passed: number;
  /** The names of tests, or what went wrong with the file. */
  failed: string[];
  skipped: string[];
  /** Empty if it went to the terminal. */
  output: string;
}

export interface FileRun {
  isolation: Isolation;
  options: string[];
  /** Show the output as it comes. */
  live: boolean;
}

const ENTITIES: Record<string, string> = { amp: "&", apos: "'", gt: ">", lt: "<", quot: '"' };

/** The name is a test case's first attribute. */
function readName(testCase: string): string {
  const name = testCase.split('"')[1] ?? "";
  return name.replace(/&(\w+);/g, (entity, word: string) => ENTITIES[word] ?? entity);
}

function readReport(xml: string, options: string[]): Omit<FileResult, "output"> {
  const cases = xml.split("<testcase ").slice(1);
  const listNames = (element: RegExp): string[] =>
    cases.filter((text) => element.test(text)).map(readName);
  const [failed, skipped] = [listNames(/<(failure|error)\b/), listNames(/<skipped\b/)];
  // The report cannot tell a skipped test from one that a name pattern left out.
  const filtered = options.some((option) => /^(-t|--test-name-pattern|--only$)/.test(option));
  const passed = cases.length - failed.length - skipped.length;
  if (cases.length === 0) failed.push("it reported no tests");
  return { passed, failed, skipped: filtered ? [] : skipped };
}

export async function runFile(file: string, run: FileRun): Promise<FileResult> {
  // Not in /tmp, which the isolation may hide.
  const directory = mkdtempSync("/var/tmp/prose-tests-");
  const [report, log] = [join(directory, "report.xml"), join(directory, "log")];
  // A file, not a pipe, which a process that a failed test left behind would keep open.
  const descriptor = openSync(log, "w");
  const sink = run.live ? "inherit" : descriptor;
  try {
    const reporter = ["--reporter=junit", `--reporter-outfile=${report}`, "--pass-with-no-tests"];
    const options = [`--timeout=${TEST_LIMIT_MS}`, ...run.options, ...reporter];
    const prefix = run.isolation(mkdtempSync(join(directory, "tmp-")));
    const argv = [...prefix, process.execPath, "test", ...options, `./${file}`];
    const child = Bun.spawn(argv, { cwd: ROOT, env: process.env, stdio: ["ignore", sink, sink] });
    const exitCode = await child.exited;
    const result = readReport(existsSync(report) ? readFileSync(report, "utf8") : "", run.options);
    if (exitCode !== 0 && result.failed.length === 0) result.failed.push(`it exited ${exitCode}`);
    return { ...result, output: readFileSync(log, "utf8") };
  } finally {
    closeSync(descriptor);
    // A failed test's process may still be writing here. To throw would hide that failure.
    const leftovers = removeTree(directory);
    if (leftovers.length > 0) console.log(`${file}: ${describeLeftovers(leftovers).reason}`);
  }
}
