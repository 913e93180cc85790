// The earlier runner's commands for the hosted service that this client lacks.
import { RunnerError } from "../../contract/errors.ts";

/** Each is a pattern for the first words after `cli`. */
const ABSENT = [
  "program",
  "job",
  "result",
  "org",
  "package",
  "example",
  "repo",
  "run share",
  "run quote (FILE|--from)",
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
  throw new RunnerError("INVOCATION_INVALID", {
    reason: `\`prose cli ${command}\` is not available: this client has only some of the hosted service's commands.`,
    action: "Use the earlier runner for it; docs/migration.md lists what this client lacks.",
  });
}
