import type { Published } from "../../../matrix/report/publish.ts";
import { printProblem } from "../../../output/print.ts";
import { stderr, stdout } from "../../../output/sink.ts";
import type { Context } from "../../context.ts";

/** Prints the report, and returns the exit code. */
export async function conclude(published: Published, context: Context): Promise<number> {
  const { report, lines, exitCode } = published;
  // Stdout and stderr often reach one screen or log, where they should stay in order.
  await stderr.drained();
  context.print(report, lines);
  await stdout.drained();
  if (report.error && context.mode === "human") printProblem(report.error);
  return exitCode;
}
