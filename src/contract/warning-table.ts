// Every warning code, and when it fails a run. docs/warnings.md is made from it.

export interface WarningKind {
  /** A dry run also shows the "before launch" warnings. A `cli` one is that command's alone. */
  when: "before launch" | "during the run" | "cli doctor" | "cli matrix";
  meaning: string;
  /**
   * When it fails the run. A `doubt` does unless a gate shows that the job was done, and `strict`
   * only under `--strict`.
   */
  fails: "never" | "strict" | "doubt" | "always";
}

function kind(
  when: WarningKind["when"],
  meaning: string,
  fails: WarningKind["fails"] = "never",
): WarningKind {
  return { when, meaning, fails };
}

/** Every warning code. Programs depend on the codes. */
// biome-ignore format: a table reads best with one line to a row
export const warningTable = {
  PROJECT_SETTING: kind("before launch", "The project file sets something that you should know of."),
  SETTING_LEFT_OUT: kind("before launch", "A config file's setting was saved for another harness."),
  USER_FILE_SKIPPED: kind("before launch", "You have a second config file of your own, whose settings are not read."),
  PROGRAM_NOT_FOUND: kind("before launch", "The program that the command names is not there, or is a pipe. A dry run only warns.", "always"),
  OPTION_FORWARDED: kind("before launch", "A runner option after the command went to the model.", "strict"),
  NOTHING_TO_FIX: kind("before launch", "`--max-fixes` is given, but no gate."),
  LIBRARY_UNAVAILABLE: kind("before launch", "The kernel's library cannot be had.", "doubt"),
  LIBRARY_LEADS_OUT: kind("before launch", "A link leads out of the library, to a file that the agent may be denied."),
  FILE_LEFT_OUT: kind("before launch", "The workspace has instructions that only an option admits. A dry run also names its MCP servers."),
  MCP_KEY_IGNORED: kind("before launch", "The file of `--mcp-config` has a key that `prose` does not know.", "strict"),
  KEY_NOT_USED: kind("before launch", "A key is set, but the run uses the login."),
  VARIABLE_NOT_SET: kind("before launch", "`--pass-env` names a variable that is not set."),
  VARIABLE_IGNORED: kind("before launch", "A variable that would choose the model or the route is not passed on."),
  PROVIDER_MISMATCH: kind("before launch", "The model's provider is not the auth profile's."),
  WRITES_REFUSED: kind("before launch", "No access is named, so the agent cannot write."),
  LINK_BLOCKS_SANDBOX: kind("before launch", "A symbolic link can keep the harness's sandbox from starting any command.", "doubt"),
  TOOL_NOT_OFFERED: kind("before launch", "A rule allows a tool that the agent is not offered.", "doubt"),
  RULE_IGNORED: kind("before launch", "The harness would ignore this deny rule.", "always"),
  AMBIENT_INSTRUCTIONS: kind("before launch", "The harness will follow a file that cannot be kept out."),
  AMBIENT_SETTINGS: kind("before launch", "The harness will apply settings that cannot be kept out."),
  USER_SETTINGS_ROUTE: kind("before launch", "Your settings for the harness can override the auth profile."),
  USER_GATEWAY_SKIPPED: kind("before launch", "Your settings for the harness name a gateway, but the run leaves them out."),
  NATIVE_LIMIT_TIGHTER: kind("before launch", "A limit of the harness is tighter than your `--timeout`."),
  LOCALLY_QUALIFIED: kind("before launch", "The harness's version is admitted because you qualified it."),
  UNQUALIFIED_VERSION: kind("before launch", "The harness's version is attempted, but is not admitted."),
  NO_RECORD: kind("during the run", "The run's record cannot be kept, so the run cannot be undone."),
  NO_CHECKPOINT: kind("during the run", "There is no git, the workspace is too large, or the checkpoint failed."),
  ROLLBACK_FAILED: kind("during the run", "`--atomic` or `--fallback` could not put every file back."),
  TRY_LEFT_TRACES: kind("during the run", "A try that failed changed what no checkpoint covers, so the next one does not start clean."),
  HARNESS_RETRY: kind("during the run", "The harness is retrying a request."),
  HARNESS_NOTICE: kind("during the run", "The harness reported something."),
  HARNESS_LINGERED: kind("during the run", "The harness did not exit after its last record, and was stopped."),
  MODEL_CHANGED: kind("during the run", "The harness went on with another model."),
  NO_FINAL_ANSWER: kind("during the run", "The model ended without a final answer, or with a tool call written as text.", "doubt"),
  COMMAND_LOST: kind("during the run", "The harness could not start a command, a patch or a subagent of the agent's.", "doubt"),
  TASK_STOPPED: kind("during the run", "A background task was stopped before it finished.", "doubt"),
  MCP_SERVER_LOST: kind("during the run", "An MCP server ended, or could no longer be reached.", "doubt"),
  MCP_TOOL_UNKNOWN: kind("during the run", "A list of an MCP server's tools names one that the server does not have.", "strict"),
  USAGE_MISSING: kind("during the run", "A reply stated no usage that the meter could read, or was cut off before it had stated all."),
  REQUEST_BLOCKED: kind("during the run", "The meter did not pass on a request, for its path or its size."),
  PRICE_UNKNOWN: kind("during the run", "`--price` is given, but not for a model that the run used."),
  SETTINGS_PLANTED: kind("during the run", "A sandboxed run that had failed also left a `.git` that would hide the enclosing repository. It was set aside."),
  COMMITS_SET_ASIDE: kind("during the run", "Commits that the agent made in the sandbox were put on no branch. It says why, and where they are."),
  COMMITS_UNCHECKED: kind("during the run", "The agent's commits are on a branch, but without a checkpoint they may hold your uncommitted work."),
  COMMAND_TIMED_OUT: kind("during the run", "A command was killed at `--native-tool-timeout`.", "doubt"),
  MESSAGE_SHORTENED: kind("during the run", "The harness passed on only the start of a reply.", "doubt"),
  RECORD_IGNORED: kind("during the run", "A record of a known type had an unknown shape.", "doubt"),
  NOT_A_RECORD: kind("during the run", "A line of the harness's stdout was no JSON object. It is an event of level `info`, and not in the result."),
  TOOL_DOWNLOADED: kind("cli doctor", "The harness would download a program that is not on PATH."),
  SETTING_NOT_USED: kind("cli matrix", "A variable or key that you set has no effect in a matrix."),
  ARGV_IS_ONE_WORD: kind("cli matrix", "A case's `argv` is a command line written as one string."),
  SCRIPT_NOT_FOUND: kind("cli matrix", "A check or a set-up names a script or an interpreter that is not there."),
  CHECK_TRUSTS_AGENT: kind("cli matrix", "A check names tests or a directory in the agent's copy, which the agent can change."),
  CHECK_FILES_SHOWN: kind("cli matrix", "The agent may read `check_files` or a dataset after all, in its workspace or in its git history."),
  COST_NOT_COUNTED: kind("cli matrix", "`--max-cost` cannot count a cell whose model has no price."),
} satisfies Record<string, WarningKind>;

export type WarningCode = keyof typeof warningTable;
