// The commands that show the set-up and change nothing: `cli doctor`, `cli harness list` and
// `cli config explain`. The first two start the installed harnesses, to ask for their state.

import { explain } from "../../config/explain.ts";
import type { HarnessList } from "../../contract/reports.ts";
import { general } from "../../contract/settings.ts";
import { diagnose } from "../../doctor/diagnose.ts";
import { listStatuses } from "../../harness/install/status.ts";
import { createNotices } from "../../output/notices.ts";
import { describeDoctor, describeExplanation, describeHarnesses } from "../../output/reports.ts";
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

export const harnessList: Command = {
  meta: { description: "Show each harness, and whether an admitted version is installed" },
  runnerOptions: "all",
  async run({ context, flags }) {
    const { settings, cwd } = await context.configure(flags);
    const where = { cwd, env: context.env };
    const harnesses = await withScope(where, (scope) => listStatuses(settings, scope));
    const selected = settings.get(general.harness);
    const report: HarnessList = { schema: "openprose.harness-list/1", selected, harnesses };
    const blocks = harnesses.flatMap(({ admissionBlock, action }) =>
      admissionBlock ? `${admissionBlock}\n  ${action}` : [],
    );
    const advice = [...new Set(blocks)].flatMap((block) => ["", ...block.split("\n")]);
    context.print(report, [...describeHarnesses(harnesses, selected), ...advice]);
    return 0;
  },
};

export const configExplain: Command = {
  meta: { description: "Show each setting in effect, and where it comes from" },
  runnerOptions: "all",
  async run({ context, flags }) {
    const configuration = await context.configure(flags);
    // The table shows what a project file sets, but not what is left out.
    for (const { code, message } of configuration.settings.warnings) {
      if (code !== "PROJECT_SETTING") createNotices().warn(message);
    }
    const [explanation, { job }] = [explain(configuration), configuration];
    if (job) explanation.values[job.key] = { value: job.value, source: job.source };
    context.print(explanation, describeExplanation(explanation));
    return 0;
  },
};
