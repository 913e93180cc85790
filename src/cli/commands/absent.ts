// The earlier runner's commands that we lack. Most are for the hosted service.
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
  throw new RunnerError("INVOCATION_INVALID", {
    reason: `\`prose cli ${command}\` is not available: it is a command of the earlier runner that this program lacks.`,
    action: "See docs/migration.md for what to use instead, or use the earlier runner for it.",
  });
}
