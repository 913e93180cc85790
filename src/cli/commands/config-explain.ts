import { explain } from "../../config/explain.ts";
import { createNotices } from "../../output/notices.ts";
import { describeExplanation } from "../../output/reports.ts";
import type { Command } from "../command.ts";

export const configExplain: Command = {
  meta: { description: "Show each setting in effect, and where it comes from" },
  runnerOptions: "all",
  async run({ context, flags }) {
    const configuration = await context.configure(flags);
    // The table shows what a project file sets, but not what is left out.
    for (const { code, message } of configuration.settings.warnings) {
      if (code !== "PROJECT_SETTING") createNotices().warn(message);
    }
    const explanation = explain(configuration);
    context.print(explanation, describeExplanation(explanation));
    return 0;
  },
};
