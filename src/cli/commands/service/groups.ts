import type { Command } from "../../command.ts";

/** The groups of `prose cli` that talk to the hosted service. Each loads only when chosen. */
export const serviceGroups: NonNullable<Command["subCommands"]> = {
  auth: async () => (await import("./auth.ts")).auth,
  service: async () => (await import("./overview.ts")).service,
  model: async () => (await import("./overview.ts")).model,
  wallet: async () => (await import("./overview.ts")).wallet,
  run: async () => (await import("./run.ts")).run,
};
