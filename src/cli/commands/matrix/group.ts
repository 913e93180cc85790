import type { Command } from "../../command.ts";

export const matrix: Command = {
  meta: { description: "Run a suite of programs across harnesses and models" },
  subCommands: {
    run: async () => (await import("./run.ts")).matrixRun,
    report: async () => (await import("./report.ts")).matrixReport,
  },
};
