// The tree of `prose cli` commands.
import type { Command } from "../command.ts";
import { serviceGroups } from "./service/groups.ts";

function group(description: string, subCommands: Command["subCommands"]): () => Promise<Command> {
  return async () => ({ meta: { description }, subCommands });
}

/** Each command loads only when it is chosen, or listed in help. */
export const root: Command = {
  meta: { description: "Set up and inspect the runner, run matrices, and use the hosted service" },
  subCommands: {
    doctor: async () => (await import("./doctor.ts")).doctor,
    harness: group("List, choose and qualify harnesses", {
      list: async () => (await import("./harness-list.ts")).harnessList,
      use: async () => (await import("./harness-use.ts")).harnessUse,
      qualify: async () => (await import("./harness-qualify.ts")).harnessQualify,
    }),
    config: group("Inspect the settings", {
      explain: async () => (await import("./config-explain.ts")).configExplain,
    }),
    kernel: group("Work with the published kernel", {
      fetch: async () => (await import("./kernel-fetch.ts")).kernelFetch,
    }),
    matrix: async () => (await import("./matrix/group.ts")).matrix,
    cleanup: async () => (await import("./cleanup.ts")).cleanup,
    completion: async () => (await import("./completion.ts")).createCompletionCommand(root),
    ...serviceGroups,
  },
};
