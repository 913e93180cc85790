// Reads one case, from its own table and from [defaults].

import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, normalize, relative } from "node:path";
import * as z from "zod/mini";
import * as late from "../../config/late-options.ts";
import type { RunnerError } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import * as kind from "../../contract/setting-kinds.ts";
import { parseJson } from "../../platform/parse-json.ts";
import { isWithin, listRealPaths, realDirectory } from "../../platform/paths.ts";
import { walkMatches } from "../../workspace/glob.ts";
import { MANIFEST } from "../../workspace/walk.ts";
import {
  type CheckFiles,
  type FileContext,
  locateBeside,
  NAME,
  type Section,
  toKind,
  toListKind,
} from "./section.ts";
import { MASK } from "./template.ts";

const DEFAULT_TIMEOUTS = { setup: "10m", check: "1m" };

/** Stands for the workspace of a case that has none: nothing is below it. */
export const NO_WORKSPACE = "/dev/null";

const WILDCARD = /[*?[{\\]/;
/** Running hidden tests leaves these caches beside them, which must not change a digest. */
export const CACHES = /(^|\/)(__pycache__|\.pytest_cache)(\/|$)/;

/** The keys that mean nothing without their command. */
const COMPANIONS = {
  setup: ["setup_timeout"],
  check: ["check_timeout", "check_files", "check_env", "check_hosts", "min_score"],
};

const COMMAND_KEYS = Object.entries(COMPANIONS).flat(2);
/** The keys of a case that are no settings, and that may also stand in [defaults]. */
export const TASK_KEYS = ["argv", "workspace", "files", "tags", "scored", ...COMMAND_KEYS];
export const CASE_KEYS = ["name", "each", "dataset", ...TASK_KEYS];

const text = z.string().check(z.regex(/^[^\0]*$/));
const path = kind.matching("DIR", "the path of a directory", /^[^\0]+$/);
const globText = kind.glob("GLOB", "", /^[^\0]+$/).schema();

const argvWords = toListKind('words with no NUL, such as ["run", "hello.prose.md"]', text, 1);
const commandWords = toListKind('words with no NUL, such as ["./score.sh"]', text, 1);
const paths = toListKind('paths or globs, such as ["tests", "**/*_test.py"]', globText);
const tagList = toListKind('words, such as ["easy", "{category}"]', text);
const hosts = toKind(`a list, each ${kind.host.expected}`, z.array(kind.host.schema()));
const switched = toKind("true or false, without quotes", z.boolean());
const fileTexts = toKind(
  'a table of quoted paths and their texts, such as { "task.md" = "{prompt}" }',
  z.record(path.schema(), z.string()),
);
const variables = toKind(
  'a list of names to pass on, such as ["DATABASE_URL"], or a table, such as { CI = "1" }',
  z.union([
    z.array(z.string().check(z.regex(/^[A-Z_a-z]\w*\*?$/))),
    z.record(z.string().check(z.regex(/^[A-Z_a-z]\w*$/)), text),
  ]),
);
const share = z.number().check(z.gte(0), z.lte(1));
const score = toKind(kind.fraction.expected, z.union([share, kind.fraction.schema()]));

export type Texts = Record<string, string>;

interface WrittenCommand {
  words: string[];
  timeout: string;
}

/** An absent key stays undefined, so that it is no part of the check's digest. */
interface WrittenCheck extends WrittenCommand {
  files?: string[];
  env?: string[] | Record<string, string>;
  hosts?: string[];
  minScore?: number;
  /** Those of the case's `files` that `check_files` names, by their paths in the workspace. */
  texts?: Texts;
}

export interface Case {
  name: string;
  tags: string[];
  /** The case's own table, which falls back on [defaults]. */
  section: Section;
  argv: string[];
  /** `argv` without the words that name `files`, and without a row's text, unless that is a path. */
  maskedArgv: string[];
  warnings: Warning[];
  /** False if the case says that nothing need score it. */
  isScored: boolean;
  /** The directory that attempts copy, with symlinks resolved. Without one they start empty. */
  workspace: string | undefined;
  /** Those of `files` that the agent is given. */
  texts: Texts | undefined;
  setup: WrittenCommand | undefined;
  check: WrittenCheck | undefined;
  /** The real paths of `check_files`. */
  hidden: string[];
  globs: NonNullable<CheckFiles["glob"]>[];
}

function readCommand(section: Section, key: "setup" | "check"): WrittenCommand | undefined {
  const written = section.readOptional(key, commandWords);
  const stray = !written && COMPANIONS[key].find((companion) => section.has(companion));
  if (stray) throw section.reject(stray, `has no ${key}`, `Remove it, or add ${key}.`);
  if (!written) return undefined;
  const timeout = section.readOptional(`${key}_timeout`, kind.duration) ?? DEFAULT_TIMEOUTS[key];
  return { words: written, timeout };
}

function readCheck(section: Section): WrittenCheck | undefined {
  const command = readCommand(section, "check");
  if (!command) return undefined;
  return {
    ...command,
    files: section.readOptional("check_files", paths),
    env: section.readOptional("check_env", variables),
    hosts: section.readOptional("check_hosts", hosts),
    minScore: section.readOptional("min_score", score),
  };
}

type Command = Pick<Case, "argv" | "maskedArgv" | "warnings">;

/** Refuses a gate or a cap among the words, as a command line does, since it would not take effect. */
function readArgv(section: Section, { rowsByFlag }: FileContext): Command {
  const [argv, maskedArgv] = [section.read("argv", argvWords), section.readMasked("argv")];
  const [command = ""] = maskedArgv;
  if (argv.every((word) => word.trim() === ""))
    throw section.reject("argv", "is blank", "Give the model a task.");
  if (command === "--" && argv.length > 1)
    return { argv: argv.slice(1), maskedArgv: maskedArgv.slice(1), warnings: [] };
  const asKey = "Write a setting as a key of the case";
  const refuse = (word: string, action: string): RunnerError =>
    section.reject("argv", `has ${word}, which would go to the model and not take effect`, action);
  if (/^(-|cli$)/.test(command))
    throw refuse(command, `${asKey}, or begin argv with "--" to forward every word.`);
  const found = late.findLateOptions(maskedArgv, rowsByFlag);
  const refused = found.filter(({ isRefused }) => isRefused);
  if (!refused[0]) {
    const advice = `${asKey}, or put it after a "--" if it is for the program.`;
    return { argv, maskedArgv, warnings: late.warnOfForwardedOptions(found, advice) };
  }
  const { flag, row } = refused[0];
  const asSetting =
    row?.policy.matrix === "refuse" ? "Remove it" : `Set the key ${row?.key} in the case`;
  const forwarded = JSON.stringify(late.handToProgram(maskedArgv, refused));
  throw refuse(`--${flag}`, `${asSetting} or, if it is for the program, write argv = ${forwarded}`);
}

function findWorkspace(section: Section, context: FileContext): string | undefined {
  const written = section.readOptional("workspace", path);
  if (written === undefined) return undefined;
  const named = locateBeside(context, written);
  const real = realDirectory(named);
  if (real) return real;
  const action = "Name a directory, relative to the matrix file.";
  throw section.reject("workspace", `names ${named}, which is not a directory`, action);
}

/** One of `check_files`, read from `directory`. Links are followed up to its first wildcard, and found as themselves after it. */
function findCheckFiles(written: string, directory: string, context: FileContext): CheckFiles {
  return context.matches.getOrInsertComputed(`${directory}\0${written}`, () => {
    const locate = (path: string): string => locateBeside({ ...context, directory }, path);
    if (existsSync(locate(written))) return { paths: [realpathSync(locate(written))] };
    const at = written.search(WILDCARD);
    if (at < 0) return { paths: [] };
    const start = written.lastIndexOf("/", at) + 1;
    const [named, pattern] = [locate(written.slice(0, start)), written.slice(start)];
    const root = realDirectory(named) ?? named;
    const skips = (path: string): boolean => CACHES.test(path) || existsSync(join(path, MANIFEST));
    const found = walkMatches({ root, skips, hasLinks: true }, pattern).flatMap((one) =>
      one && "stats" in one ? [join(root, one.path)] : [],
    );
    return { paths: listRealPaths([...found].sort()), glob: { root, pattern } };
  });
}

/** Whether a glob of `check_files` would match a file at this path in the workspace. */
export function isCovered({ workspace = NO_WORKSPACE, globs }: Case, path: string): boolean {
  const whole = join(workspace, path);
  return globs.some(
    ({ root, pattern }) =>
      isWithin(root, whole) && new Bun.Glob(pattern).match(relative(root, whole)),
  );
}

function readFiles(section: Section): [string, string][] {
  const written = Object.entries(section.readOptional("files", fileTexts) ?? {});
  const files = written.map(([name, content]): [string, string] => [normalize(name), content]);
  const astray = files.find(
    ([name], at) =>
      isAbsolute(name) ||
      /^(\.\.?|~)(\/|$)|\/$/.test(name) ||
      files.some(([other], index) => index !== at && isWithin(other, name)),
  );
  if (!astray) return files;
  const complaint = `names ${astray[0]}, which cannot be a file in the workspace`;
  throw section.reject("files", complaint, "Give each file a relative path of its own.");
}

/** Deals `files` out to the agent and the check, and finds the other `check_files` on the disk. */
function dealFiles(
  section: Section,
  workspace: string | undefined,
  context: FileContext,
): Pick<Case, "texts" | "check" | "hidden" | "globs"> {
  const [files, check] = [readFiles(section), readCheck(section)];
  const own = new Set<(typeof files)[number]>();
  const found = (check?.files ?? []).flatMap((written) => {
    const glob = new Bun.Glob(`${normalize(written).replace(/\/$/, "")}{,/**}`);
    const picked = files.filter(([name]) => name === normalize(written) || glob.match(name));
    for (const file of picked) own.add(file);
    const beside = findCheckFiles(written, context.directory, context);
    if (beside.paths.length > 0 && picked.length === 0) return beside;
    const start = isWithin(".", written) ? (workspace ?? NO_WORKSPACE) : context.directory;
    const inner = findCheckFiles(written, start, context);
    if (picked.length + inner.paths.length > 0)
      return beside.paths.length > 0 ? [beside, inner] : inner;
    const complaint = `names ${locateBeside(context, written)}, which ${WILDCARD.test(written) ? "matches nothing" : "is not a file or directory"}`;
    const action = "Write it relative to the matrix file or to the workspace, or as files has it.";
    throw section.reject("check_files", complaint, action);
  });
  const toTexts = (some: typeof files): Texts | undefined =>
    some.length > 0 ? Object.fromEntries(some) : undefined;
  return {
    texts: toTexts(files.filter((file) => !own.has(file))),
    check: check && { ...check, texts: toTexts([...own]) },
    hidden: found.flatMap(({ paths }) => paths),
    globs: found.flatMap(({ glob }) => glob ?? []),
  };
}

/** Whether the word names one of these files in the workspace. */
export function isAmong(texts: Texts | undefined, word: string): boolean {
  return texts !== undefined && Object.hasOwn(texts, normalize(word));
}

/** A column of JSONL may hold a list of tags, and a row need have none. */
function readTags(section: Section): string[] {
  const tags = (section.readOptional("tags", tagList) ?? []).flatMap(
    (tag) => (tag.startsWith("[") && tagList.schema().safeParse(parseJson(tag)).data) || tag,
  );
  return [...new Set(tags.map((tag) => tag.replace(/[\s\p{Cc}]+/gu, " ").trim()).filter(Boolean))];
}

/** The `check_files` that are left out of the case's copy of its workspace. */
export function listHiddenInWorkspace({ hidden, workspace }: Case): string[] {
  return hidden.filter((path) => workspace && path !== workspace && isWithin(workspace, path));
}

/** `shared` is the same table without a cell's `vars`, on which a name and tags cannot depend. */
export function readCase(section: Section, shared: Section, context: FileContext): Case {
  const name = shared.read("name", NAME);
  const { maskedArgv, ...command } = readArgv(section, context);
  const workspace = findWorkspace(section, context);
  const setup = readCommand(section, "setup");
  const files = dealFiles(section, workspace, context);
  return {
    name,
    tags: readTags(shared),
    section,
    ...command,
    maskedArgv: maskedArgv.map((word) => (isAmong(files.texts, word) ? MASK : word)),
    isScored: section.readOptional("scored", switched) ?? true,
    workspace,
    setup,
    ...files,
  };
}
