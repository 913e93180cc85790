// What `matrix run` and `matrix report` share: the options that results are held to, and the printing.
import * as kind from "../../../contract/setting-kinds.ts";
import { readBaseline, type Standards } from "../../../matrix/report/grid.ts";
import type { Published } from "../../../matrix/report/publish.ts";
import { printProblem } from "../../../output/print.ts";
import { stderr, stdout } from "../../../output/sink.ts";
import { type Argument, type Call, option, pathOption } from "../../command.ts";
import type { Context } from "../../context.ts";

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
