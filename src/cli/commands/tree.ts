// The tree of `prose cli` commands, and those of the earlier runner that it lacks.

import { invocationError } from "../../contract/errors.ts";
import type { Command } from "../command.ts";

function group(description: string, subCommands: Command["subCommands"]): () => Promise<Command> {
  return async () => ({ meta: { description }, subCommands });
}

/** Each command loads only when it is chosen, or listed in help. */
export const root: Command = {
  meta: { description: "Set up and inspect the runner, run matrices, and use the hosted service" },
  subCommands: {
    doctor: async () => (await import("./inspect.ts")).doctor,
    harness: group("List, choose and qualify harnesses", {
      list: async () => (await import("./inspect.ts")).harnessList,
      use: async () => (await import("./harness-use.ts")).harnessUse,
      qualify: async () => (await import("./harness-qualify.ts")).harnessQualify,
    }),
    config: group("Inspect the settings", {
      explain: async () => (await import("./inspect.ts")).configExplain,
    }),
    kernel: group("Work with the published kernel", {
      fetch: async () => (await import("./kernel-fetch.ts")).kernelFetch,
    }),
    history: async () => (await import("./history.ts")).history,
    diff: async () => (await import("./undo.ts")).diff,
    undo: async () => (await import("./undo.ts")).undo,
    report: async () => (await import("./report.ts")).report,
    matrix: group("Run a suite of programs across harnesses and models", {
      run: async () => (await import("./matrix/run.ts")).matrixRun,
      report: async () => (await import("./matrix/report.ts")).matrixReport,
    }),
    cleanup: group("Finish a cleanup that a run could not", {
      prime: async () => (await import("./cleanup.ts")).cleanupPrime,
    }),
    completion: async () => (await import("./completion.ts")).completion,
    // The hosted service.
    auth: async () => (await import("./service/account.ts")).auth,
    service: async () => (await import("./service/account.ts")).service,
    model: async () => (await import("./service/account.ts")).model,
    wallet: async () => (await import("./service/account.ts")).wallet,
    run: async () => (await import("./service/run.ts")).run,
  },
};

export interface Invoked {
  command: Command;
  /** The words that name the command. */
  path: readonly string[];
  /** The words after those. */
  words: readonly string[];
}

/** The command that the words after `cli` name. */
export async function locate(
  words: readonly string[],
  depth = 0,
  command = root,
): Promise<Invoked> {
  const load = new Map(Object.entries(command.subCommands ?? {})).get(words[depth] ?? "");
  if (load) return locate(words, depth + 1, await load());
  return { command, path: words.slice(0, depth), words: words.slice(depth) };
}

/** Patterns for the first words after `cli` of the earlier runner's commands that we lack. */
const ABSENT = [
  "program",
  "job",
  "result",
  "org",
  "package",
  "example",
  "repo",
  "config (migrate|unset)",
  "run share",
  "run quote ([^- ][^ ]*|--from)",
  "wallet (?!balance( |$))[a-z][a-z-]*",
  "service (?!status( |$))[a-z][a-z-]*",
];

/** The absent command that `words` start with, such as `job` for `job list`. */
export function findAbsentCommand(words: readonly string[]): string | undefined {
  return new RegExp(`^(${ABSENT.join("|")})(?= |$)`).exec(words.join(" "))?.[0];
}

export function refuseAbsentCommand(words: readonly string[]): void {
  const command = findAbsentCommand(words);
  if (!command) return;
  throw invocationError(
    `\`prose cli ${command}\` is not available: it is a command of the earlier runner that this program lacks.`,
    "See docs/migration.md for what to use instead, or use the earlier runner for it.",
  );
}
