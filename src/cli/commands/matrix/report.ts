// `cli matrix report`: reads results directories, and writes the report files into one.
// `matrix run` shares the options that results are held to, and the printing.

import { resolve } from "node:path";
import * as kind from "../../../contract/setting-kinds.ts";
import { blameDirectory, listOutputPaths, lockDirectory } from "../../../matrix/directory.ts";
import { collectResults } from "../../../matrix/report/collect.ts";
import { checkStandards, readBaseline, type Standards } from "../../../matrix/report/grid.ts";
import { type Published, publish } from "../../../matrix/report/publish.ts";
import { printProblem } from "../../../output/print.ts";
import { stderr, stdout } from "../../../output/sink.ts";
import { followLinks } from "../../../platform/paths.ts";
import {
  type Argument,
  type Call,
  type Command,
  option,
  pathOption,
  positional,
} from "../../command.ts";
import type { Context } from "../../context.ts";
import { refuseLinkedOutputs } from "../../output-paths.ts";

export const STANDARD_OPTIONS: Record<string, Argument> = {
  "min-pass-rate": option(
    "RATE",
    "Exit 0 if every cell passes this share, from 0 to 1, with no error",
  ),
  baseline: {
    ...pathOption("dir", "Compare each cell with itself in these results (repeat it for shards)"),
    multiple: true,
  },
  reference: option("CELL", "Compare every cell with this one, in place of the best"),
};

export function readStandards(call: Call): Standards {
  return {
    minPassRate: call.read("min-pass-rate", kind.fraction),
    reference: call.optional("reference"),
    baseline: call.has("baseline") ? readBaseline(call.all("baseline")) : undefined,
  };
}

/** Prints the report, and returns the exit code. */
export async function printReport(published: Published, context: Context): Promise<number> {
  const { report, lines, exitCode } = published;
  // Stdout and stderr often reach one screen or log, where they should stay in order.
  await stderr.drained();
  context.print(report, lines);
  await stdout.drained();
  if (report.error && context.mode === "human") printProblem(report.error);
  return exitCode;
}

async function merge(call: Call): Promise<Published> {
  const named = call.optional("out") || call.required("dir");
  refuseLinkedOutputs(listOutputPaths(named), call.context.env);
  const out = followLinks(resolve(named));
  try {
    const standards = readStandards(call);
    using results = collectResults(call.all("dir"));
    const cells = results.pairs.map(({ cell }) => cell);
    checkStandards(standards, cells, results.untilPass);
    using _ = lockDirectory(out);
    return await publish(results, out, standards);
  } catch (error) {
    throw blameDirectory(error);
  }
}

export const matrixReport: Command = {
  meta: { description: "Merge results directories into one report, and name what is missing" },
  args: {
    dir: positional("One or more results directories", { path: "dir", multiple: true }),
    out: pathOption("dir", "Where to write the report files (default: the first DIR)"),
    ...STANDARD_OPTIONS,
  },
  examples: ["prose cli matrix report results", "prose cli matrix report shard-* --out merged"],
  run: async (call) => printReport(await merge(call), call.context),
};
