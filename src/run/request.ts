// What a caller asks of one run, and which gates that asks for.
import type { Configuration } from "../config/load-configuration.ts";
import type { Attachments } from "../contract/attachments.ts";
import type { Kernel, Retrieval } from "../contract/kernel.ts";
import type { Changes, Problem, Warning } from "../contract/result.ts";
import type { Settings } from "../contract/setting.ts";
import { general, shared } from "../contract/settings.ts";
import type { Admitted } from "../harness/install/versions.ts";
import type { RunRecord } from "../history/record.ts";
import type { RunScope } from "../process/run-scope.ts";
import type { Redactor } from "../secrets/redaction.ts";
import type { GitProgram } from "../workspace/git.ts";

/** Everything that one run is made from. */
export interface RunRequest extends Retrieval {
  /** The workspace, with symlinks resolved. */
  cwd: string;
  /** The words for the model, after `prose`. */
  argv: readonly string[];
  stdin?: string;
  /** Found before the run, to be reported with it. */
  warnings?: readonly Warning[];
  /** Where the settings came from, so that each fallback can resolve its own. */
  configuration?: Configuration;
  /** The keys of the run's other harnesses, which must be kept from this one's agent too. */
  otherKeys?: readonly string[];
  /** A kernel that the caller resolved, in place of the one that the settings name. */
  kernel?: Kernel;
  /** Files that the caller has read, in place of those that the settings attach. */
  attachments?: Attachments;
  /** The file in which the caller keeps the events. The run then records tools' output and changes. */
  logFile?: string;
  /** The caller follows the workspace itself, and is asked once nothing runs any more. Tools' output is then recorded too. */
  listChanges?(redactor: Redactor, git: GitProgram | undefined): Promise<Changes | undefined>;
  /** Where the run keeps its checkpoint, and its events in full. */
  record?: RunRecord;
  /** Why there is no `record`, although one was wanted. */
  recordFailure?: string;
  /** The caller checks the work afterwards, and that outranks a doubt. */
  isChecked?: boolean;
  /** The harness that a dry run has started for these settings. The checks then start nothing. */
  admitted?: Admitted;
  /** Paths that a sandbox must not show, even inside a directory that it shows. */
  hidden?: readonly string[];
  /** A directory around the workspace, which another guardian removes if the runner dies. */
  scratch?: string;
  /** The caller will wait and run it again after a retryable failure. */
  hasRetry?: boolean;
  /** Other runs go beside this one, each in a workspace of its own. */
  parallel?: boolean;
  /** Skip version admission: for the run that decides it. */
  anyVersion?: boolean;
  /** The error for input that has come, and that the model will not see. Asked until the run ends. */
  findStrayInput?(): Problem | undefined;
  /** Ends `logFile` with this line. Returns the failure, if the log is not whole. */
  closeLog?(lastLine: string): Promise<Problem | undefined>;
  /** Called when --timeout starts to count. */
  onStart?(): void;
}

/** A request, with the guardian and private directory that its checks and turns use. */
export interface RunContext {
  readonly request: RunRequest;
  readonly scope: RunScope;
}

/** The settings that name files to attach. */
export const ATTACHED_ROWS = [
  general.instructions,
  general.skills,
  general.answerSchema,
  shared.mcpConfig,
];

export function wantsDetail({ logFile, listChanges }: RunRequest): boolean {
  return listChanges !== undefined || logFile !== undefined;
}

export function keepsFiles(settings: Settings): boolean {
  return Boolean(settings.get(shared.sessionDir) || settings.get(general.nativeLog));
}

/** Whether a gate could outrank a doubt. A rejection or a well-formed answer proves no work. */
export function canShowJobDone(settings: Settings): boolean {
  return settings.get(general.expect).length + settings.get(general.verify).length > 0;
}

export function hasGates(settings: Settings): boolean {
  const hasSchema = settings.get(general.answerSchema) !== undefined;
  return canShowJobDone(settings) || hasSchema || settings.get(general.reject).length > 0;
}

/** Only the flag --max-fixes warns, since a value in a file or a variable may be meant for other runs. */
export function warnOfNoGate(settings: Settings): Warning[] {
  const isAsked =
    settings.source(shared.maxFixes).kind === "flag" && settings.get(shared.maxFixes) > 0;
  if (!isAsked || hasGates(settings)) return [];
  const message = "--max-fixes has nothing to check. Add --verify, --expect or --answer-schema.";
  return [{ code: "NOTHING_TO_FIX", message }];
}
