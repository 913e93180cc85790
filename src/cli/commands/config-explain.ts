import { explain } from "../../config/explain.ts";
import { describeExplanation } from "../../output/reports.ts";
import type { Command } from "../command.ts";

export const configExplain: Command = {
  meta: { description: "Show each setting in effect, and where it comes from" },
  runnerOptions: "all",
  async run({ context, flags }) {
    const explanation = explain(await context.configure(flags));
    context.print(explanation, describeExplanation(explanation));
    return 0;
  },
};
