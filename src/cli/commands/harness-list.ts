import type { HarnessList } from "../../contract/reports.ts";
import { general } from "../../contract/settings.ts";
import { listStatuses } from "../../harness/install/status.ts";
import { describeHarnesses } from "../../output/reports.ts";
import { withScope } from "../../process/run-scope.ts";
import type { Command } from "../command.ts";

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
