// Reports the calls that Claude denied, each with what would allow it: the next level, a path, or a
// deny rule to drop.
import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { expandHome, isWithin, isWithinAny, listAncestors } from "../../platform/paths.ts";
import { shellWords } from "../../platform/shell-words.ts";
import type { HarnessEvent } from "../adapter.ts";
import { suggestWriting } from "../reading/blocked-write.ts";
import { denialEvent, type StartedCall, summarize } from "../reading/steps.ts";
import { type ClaudeAccess, isInWorkspace } from "./access.ts";
import type { Result, System } from "./records.ts";
import { EDITING_TOOLS, FILE_TOOLS, READING_TOOLS, WEB_TOOLS } from "./rules.ts";

interface Denial {
  tool: string;
  /** The command or the path. */
  subject: string;
  /** Claude's own account, which it does not always give. */
  words: string;
}

/** How a file tool fails on a path that a deny rule covers. */
const DENIED_PATH = "File is in a directory that is denied by your permission settings.";
const SAYS_RULE = /has been denied\.( An? \w+ deny rule |$)|denied by your permission settings/;
const SAYS_PATH = /^Claude requested permissions to (?:read from|write to) (\/.*), but /s;
const SAYS_REMOVAL = /^Dangerous rm(dir)? operation/;
/** What every sandbox keeps read-only. */
const ALWAYS_GUARDED = /\/\.(git|prose)(\/|$)/;
/** Plan mode asks for no work, so to refuse these is no denial. */
const WORKING_TOOLS = [...EDITING_TOOLS, "Bash", "ExitPlanMode"];
const KEEP_CACHE =
  "No option opens prose's cache to writes. To change a kernel, save a copy with prose cli kernel fetch --library DIR, and pass --kernel DIR";
const NAME_REMOVAL =
  "Claude asks before such a removal even under --access full. Have the program name what it removes by its whole path, below the workspace";

/** The paths that a denied call names. Any word of a command may be one. */
function listPaths({ tool, subject, words }: Denial, { cwd, home }: ClaudeAccess): string[] {
  const locate = (path: string): string => resolve(cwd, expandHome(path, home));
  if (tool === "Bash") return (subject.match(/[^\s"'<>|;&()=]+/g) ?? []).map(locate);
  return FILE_TOOLS.includes(tool) ? [locate(SAYS_PATH.exec(words)?.[1] ?? subject)] : [];
}

/** `--allow-read` takes only what exists, so a pattern or an absent file gives the directory above. */
function suggestReading(path: string): string {
  const existing = listAncestors(path).find((each) => existsSync(each)) ?? "/";
  return `Allow it with ${shellWords(["--allow-read", realpathSync(existing)])}`;
}

function suggestForCommand(paths: string[], access: ClaudeAccess): string {
  if (access.level === "workspace") return `Allow it with ${access.toLevel.full}`;
  const isOutside = (path: string): boolean =>
    !isInWorkspace(path, access) && !isWithinAny([...access.readable, "/dev"], path);
  const more = paths.some(isOutside)
    ? ", and --allow-read PATH or --allow-write DIR for what it needs outside the workspace"
    : "";
  return `Allow it with ${access.toLevel.workspace}${more}`;
}

/** The deny rule is ours if the call names a path that we close, or if the user has no such rule. */
function suggestPastRule(tool: string, paths: string[], access: ClaudeAccess): string {
  const { hidden, guarded, denied, userDenied, ownDenied, level } = access;
  const store = hidden.find((each) => paths.some((path) => isWithin(each, path)));
  if (store && level !== "workspace" && !EDITING_TOOLS.includes(tool))
    return `Allow it with ${shellWords(["--allow-read", store])}`;
  const isClosed = (path: string): boolean =>
    isWithinAny(guarded, path) || (ownDenied.length > 0 && ALWAYS_GUARDED.test(path));
  const isOurs = store || (!READING_TOOLS.includes(tool) && paths.some(isClosed));
  const places = [
    ...(denied.length > 0 ? ["--native-deny-tool"] : []),
    ...(userDenied.length > 0 ? ["your Claude settings"] : []),
  ];
  return isOurs || places.length === 0
    ? `Allow it with ${access.toLevel.full}`
    : `Allow it by dropping the deny rule that covers it, from ${places.join(" or ")}`;
}

function suggestRemedy(denial: Denial, access: ClaudeAccess): string {
  const { tool, words } = denial;
  const { cwd, cache, directories, level } = access;
  const paths = listPaths(denial, access);
  const [isRuled, isEdit] = [SAYS_RULE.test(words), EDITING_TOOLS.includes(tool)];
  const isInCache = !isWithin(cache, cwd) && paths.some((path) => isWithin(cache, path));
  if (isInCache && (isEdit || (tool === "Bash" && isRuled))) return KEEP_CACHE;
  if (isRuled) return suggestPastRule(tool, paths, access);
  if (SAYS_REMOVAL.test(words)) return NAME_REMOVAL;
  if (isEdit)
    return suggestWriting(paths, {
      ...access,
      workspace: [cwd, ...directories],
      isReadOnly: level !== "workspace",
      isGuarded: (path) => ALWAYS_GUARDED.test(path),
    });
  if (tool === "Bash") return suggestForCommand(paths, access);
  if (READING_TOOLS.includes(tool)) return suggestReading(paths[0] ?? cwd);
  if (WEB_TOOLS.includes(tool)) return "Allow it with --web";
  // Only the workspace profile takes rules as options, so the tools that it lacks need the settings file.
  return `Allow it with "${tool}" in permissions.allow of your Claude settings`;
}

export class ClaudeDenials {
  /** The calls that were reported. A denial comes as a record of its own, and again in the result. */
  readonly #reported = new Set<string>();

  constructor(private readonly access: ClaudeAccess) {}

  readRecord(record: System, subject = ""): HarnessEvent[] {
    const { tool_use_id: id, decision_reason_type: cause } = record;
    const words = cause === "asyncAgent" ? "" : (record.message ?? "");
    const denial = { tool: record.tool_name ?? "unknown", subject, words };
    // After its first sentence, such a text is advice to the model, and tells nothing of the cause.
    const isAdvice = cause === "classifier" || (cause === "mode" && this.access.mode === "dontAsk");
    return isAdvice
      ? this.#report(id, { ...denial, words: "" }, words.replace(/(?<=\.) .*/s, ""))
      : this.#report(id, denial);
  }

  /** Older versions report a path under a deny rule only in the tool's result. */
  readToolResult({ id, tool, summary }: StartedCall, content: unknown): HarnessEvent[] {
    const isDenied = content === `<tool_use_error>${DENIED_PATH}</tool_use_error>`;
    return isDenied ? this.#report(id, { tool, subject: summary, words: DENIED_PATH }) : [];
  }

  /** The result lists the turn's denials, with no cause. */
  readResult({ permission_denials: denials }: Result): HarnessEvent[] {
    return (denials ?? []).flatMap(({ tool_use_id: id, tool_name: tool, tool_input: input }) =>
      this.#report(id, { tool, subject: summarize(input), words: "" }),
    );
  }

  #report(id: string | null | undefined, denial: Denial, message = denial.words): HarnessEvent[] {
    if (id && this.#reported.has(id)) return [];
    if (id) this.#reported.add(id);
    const { tool } = denial;
    if (this.access.mode === "plan" && WORKING_TOOLS.includes(tool)) return [];
    const remedy = suggestRemedy(denial, this.access);
    return [denialEvent(tool, message || "Claude gave no cause.", remedy)];
  }
}
