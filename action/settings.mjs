// What the inputs and the config say, as prose reads them.
import { spawnSync } from "node:child_process";
import { findHarness } from "./harnesses.mjs";
import { readInput, readSwitch, readWords } from "./inputs.mjs";
import { describeProblem } from "./publish.mjs";
import { StepError } from "./workflow.mjs";

/** The options that may name a harness. */
export function listSources() {
  const [config, harness] = [readInput("config"), readInput("harness")];
  return [
    ...(config ? [`--config=${config}`] : []),
    ...(harness || !config ? ["--harness", findHarness(harness).id] : []),
    ...(readSwitch("ignore-project-config") ? ["--no-project-config"] : []),
    ...readWords("options"),
  ];
}

/**
 * The settings that these options give, each with its source. It also refuses a stray word, which in a
 * run would become the command, and be paid for.
 */
export function explainOptions(prose, options) {
  const args = ["cli", "config", "explain", ...options, "--json"];
  const { status, stdout, error } = spawnSync(prose, args, { encoding: "utf8" });
  if (error) throw error;
  const report = stdout.startsWith("{") ? JSON.parse(stdout) : {};
  if (status === 0 && report.values) return report.values;
  const isStray = !report.code || report.details?.reason?.includes("too many words");
  const stray = "The input options may hold only the options of a run. Quote a value with spaces.";
  throw new StepError(isStray ? stray : describeProblem(report), status || undefined);
}
