import type { HarnessList } from "../../contract/reports.ts";
import { general } from "../../contract/settings.ts";
import { harnessStatuses } from "../../harness/status.ts";
import { describeHarnesses } from "../../output/reports.ts";
import { withSite } from "../../run/site.ts";
import type { Command } from "../command.ts";

export const harnessList: Command = {
  meta: { description: "Show each harness, and whether an admitted version is installed" },
  runnerOptions: "all",
  async run({ context, flags }) {
    const { settings, cwd } = await context.configure(flags);
    const where = { cwd, env: context.env };
    const harnesses = await withSite(where, (site) => harnessStatuses(settings, site));
    const selected = settings.get(general.harness);
    const report: HarnessList = { schema: "openprose.harness-list/1", selected, harnesses };
    context.print(report, describeHarnesses(harnesses, selected));
    return 0;
  },
};
