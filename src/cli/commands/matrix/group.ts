import type { Command } from "../../command.ts";

export const matrix: Command = {
  meta: { description: "Run a suite of programs across harnesses and models" },
  subCommands: {},
};
