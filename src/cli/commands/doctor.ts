import { diagnose } from "../../doctor/diagnose.ts";
import { describeDoctor } from "../../output/reports.ts";
import { withScope } from "../../process/run-scope.ts";
import type { Command } from "../command.ts";

export const doctor: Command = {
  meta: { description: "Check that a run could start, without retrieving the kernel" },
  runnerOptions: "all",
  examples: ["prose cli doctor", "prose --harness codex cli doctor --json"],
  async run({ context, flags }) {
    const configuration = await context.configure(flags);
    const where = { cwd: configuration.cwd, env: context.env };
    const report = await withScope(where, (scope) =>
      diagnose(configuration, scope, context.interrupts),
    );
    context.print(report, describeDoctor(report));
    return report.problems[0]?.exitCode ?? 0;
  },
};
