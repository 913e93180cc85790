// Reads a matrix file. The settings in it are checked later, against each cell's harness.
import { realpathSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import * as z from "zod/mini";
import { warnOfForwardedOptions } from "../config/forwarded-options.ts";
import { readTomlFile } from "../config/toml-file.ts";
import type { Warning } from "../contract/result.ts";
import { listRows, type Policy, type RawSetting, type SettingsTable } from "../contract/setting.ts";
import * as kind from "../contract/setting-kinds.ts";
import { expandHome } from "../platform/paths.ts";
import { realDirectory } from "../platform/real-directory.ts";
import { blameSlip, findPathSlip } from "../platform/slips.ts";
import { Section } from "./section.ts";

const MAX_ATTEMPTS = 100_000;
const DEFAULT_CHECK_TIMEOUT = "1m";

const TOP_KEYS = ["repeat", "defaults", "cell", "case"];
const CASE_KEYS = ["argv", "workspace", "check", "check_timeout"];

const repeat = {
  expected: kind.count.expected,
  schema: () => z.union([z.int().check(z.positive()), kind.count.schema()]),
};
const name = kind.matching(
  "NAME",
  "one line of 1 to 100 characters",
  /^(?=.*\S)[^\p{Cc}\u2028\u2029]{1,100}$/u,
);
const path = kind.matching("DIR", "the path of a directory", /^[^\0]+$/);

function words(example: string): Pick<kind.Kind<string[]>, "expected" | "schema"> {
  return {
    expected: `a list of quoted words, such as ${example}`,
    schema: () => z.array(z.string().check(z.regex(/^[^\0]*$/))).check(z.minLength(1)),
  };
}

const argvWords = words('["run", "hello.prose.md"]');
const checkWords = words('["./score.sh"]');

export interface Cell {
  name: string;
  settings: RawSetting[];
  section: Section;
}

export interface Case extends Cell {
  argv: string[];
  warnings: Warning[];
  /** The directory that attempts copy, with symlinks resolved. */
  workspace: string;
  check?: { words: string[]; timeout: string };
}

export interface Matrix {
  title: string;
  /** Where the file's relative paths start. */
  directory: string;
  /** What `~/` stands for in them. */
  home: string;
  repeat: number;
  defaults: RawSetting[];
  cells: Cell[];
  cases: Case[];
}

interface FileContext {
  directory: string;
  home: string;
  settingKeys: readonly string[];
  /** The runner's flags, with their dashes. */
  runnerOptions: ReadonlyMap<string, Policy["late"]>;
}

function readSettings(
  section: Section,
  own: readonly string[],
  context: FileContext,
): RawSetting[] {
  if (section.has("repeat")) {
    throw section.reject("repeat", "is misplaced", "Move it above the first table of the file.");
  }
  const ofCase = CASE_KEYS.find((key) => section.has(key) && !own.includes(key));
  if (ofCase) throw section.reject(ofCase, "is misplaced", "Set it in each [[case]].");
  section.allowOnly([...own, ...context.settingKeys]);
  return section.given(context.settingKeys, context.directory);
}

function readCell(section: Section, context: FileContext, own: readonly string[] = []): Cell {
  const settings = readSettings(section, ["name", ...own], context);
  return { name: section.read("name", name), settings, section };
}

function readCheck(section: Section): Case["check"] {
  const timed = section.has("check_timeout");
  if (!section.has("check")) {
    if (timed) throw section.reject("check_timeout", "has no check", "Remove it, or add check.");
    return undefined;
  }
  return {
    words: section.read("check", checkWords),
    timeout: timed ? section.read("check_timeout", kind.duration) : DEFAULT_CHECK_TIMEOUT,
  };
}

const FORWARDED: readonly unknown[] = ["forward-anywhere", "refuse-outside-matrix"];

/** A `--model` or `--max-cost` in `argv` would go to the model, and not take effect. */
function readArgv(
  section: Section,
  { runnerOptions }: FileContext,
): Pick<Case, "argv" | "warnings"> {
  const argv = section.read("argv", argvWords);
  if (argv[0] === "--" && argv.length > 1) return { argv: argv.slice(1), warnings: [] };
  const strays = argv
    .slice(0, argv.includes("--") ? argv.indexOf("--") + 1 : undefined)
    .map((word) => word.replace(/=.*/s, ""))
    .filter((word, at) => runnerOptions.has(word) || (at === 0 && /^(-|cli$)/.test(word)));
  const action =
    'Write a setting as a key of the case, or begin argv with "--" to forward every word.';
  const refused = strays.find(
    (word) => argv[0]?.startsWith(word) || !FORWARDED.includes(runnerOptions.get(word)),
  );
  if (refused === undefined) return { argv, warnings: warnOfForwardedOptions(strays, action) };
  const complaint = `has ${refused}, which would go to the model and not take effect`;
  throw section.reject("argv", complaint, action);
}

function readCase(section: Section, context: FileContext): Case {
  const common = readCell(section, context, CASE_KEYS);
  const command = readArgv(section, context);
  const named = resolve(
    context.directory,
    expandHome(section.read("workspace", path), context.home),
  );
  const workspace = realDirectory(named);
  if (!workspace) {
    const slip = findPathSlip(named);
    const action = slip?.fix ?? "Name a directory, relative to the matrix file.";
    const complaint = blameSlip(`names ${named}, which is not a directory`, slip);
    throw section.reject("workspace", complaint, action);
  }
  return { ...common, ...command, workspace, check: readCheck(section) };
}

/** Names of cells and cases become directories, and some file systems take `A` and `a` for one. */
function requireDistinctNames<Named extends Cell>(all: Named[]): Named[] {
  const seen = new Set<string>();
  for (const { name: taken, section } of all) {
    const folded = taken.toLowerCase();
    if (seen.has(folded)) throw section.reject("name", "is used twice", "Give each its own name.");
    seen.add(folded);
  }
  return all;
}

export function readMatrix(file: string, table: SettingsTable, home: string): Matrix {
  const top = Section.top(readTomlFile(resolve(file)));
  const settable = listRows(table).filter(({ policy }) => policy.matrix !== "refuse");
  const settingKeys = [...new Set(settable.map(({ key }) => key))];
  const loose = settingKeys.find((key) => top.has(key));
  if (loose) throw top.reject(loose, "is outside any table", "Move it under [defaults].");
  top.allowOnly(TOP_KEYS);

  const times = top.has("repeat") ? top.read("repeat", repeat) : 1;
  const [cells, cases] = [top.tables("cell"), top.tables("case")];
  const attempts = times * cells.length * cases.length;
  if (attempts > MAX_ATTEMPTS) {
    const complaint = `times the cells and cases is ${attempts} attempts, past the limit of ${MAX_ATTEMPTS}`;
    throw top.reject("repeat", complaint, "Lower it, or split the file.");
  }
  const runnerOptions = new Map(
    listRows(table).map(({ flag, policy }) => [`--${flag}`, policy.late]),
  );
  const directory = realpathSync(dirname(resolve(file)));
  const context = { directory, home, settingKeys, runnerOptions };
  return {
    title: basename(file),
    directory,
    home,
    repeat: times,
    defaults: readSettings(top.table("defaults"), [], context),
    cells: requireDistinctNames(cells.map((section) => readCell(section, context))),
    cases: requireDistinctNames(cases.map((section) => readCase(section, context))),
  };
}
