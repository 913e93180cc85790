import type { Command } from "../../command.ts";

/** The groups of `prose cli` that talk to the hosted service. Each loads only when chosen. */
export const serviceGroups: NonNullable<Command["subCommands"]> = {};
