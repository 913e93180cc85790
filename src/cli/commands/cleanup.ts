import type { Command } from "../command.ts";

export const cleanup: Command = {
  meta: { description: "Finish a cleanup that a run could not" },
  subCommands: {},
};
