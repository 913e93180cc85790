// Reads a matrix file into its cells and cases, with a case for each match of `each` and each row of a `dataset`.
// The settings in it are checked later, against each cell's harness.

import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, parse, relative, resolve } from "node:path";
import * as z from "zod/mini";
import { readTomlFile } from "../../config/toml-file.ts";
import { messageOf } from "../../contract/errors.ts";
import {
  listRows,
  mapFlags,
  type RawSetting,
  type Settings,
  type SettingsTable,
} from "../../contract/setting.ts";
import * as kind from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import { expandHome } from "../../platform/paths.ts";
import { MANIFEST } from "../../workspace/walk.ts";
import { noteStep } from "../garbage.ts";
import type { PairName } from "../names.ts";
import { CASE_KEYS, type Case, readCase, TASK_KEYS } from "./cases.ts";
import { DATASET_NAME, readDataset } from "./dataset.ts";
import {
  type FileContext,
  locateBeside,
  NAME,
  type Roots,
  Section,
  toKind,
  toListKind,
} from "./section.ts";
import { hasPlaceholder, type Values } from "./template.ts";

const MAX_ATTEMPTS = 100_000;

const TOP_KEYS = ["repeat", "defaults", "cell", "case"];
const CELL_KEYS = ["name", "models", "key_env", "vars"];

const positive = z.int().check(z.positive());
const count = toKind(kind.count.expected, z.union([positive, kind.count.schema()]));
const models = toListKind('models, such as ["sonnet", "haiku"]', kind.word("MODEL").schema(), 1);
const variable = kind.matching("NAME", "the name of a variable, and not the key", /^[A-Z_a-z]\w*$/);
const glob = kind.glob("GLOB", 'such as "cases/*"', /^[^\0]+$/);
const dataset = kind.matching(
  "FILE",
  "the path of a .jsonl, .csv or .tsv file, perhaps gzipped. A spreadsheet saves one as CSV UTF-8",
  DATASET_NAME,
);
const scalar = z.union([z.string(), z.number(), z.boolean()]);
const texts = toKind(
  'a table of names and quoted texts, such as { style = "Be brief." }',
  z.record(z.string(), z.pipe(scalar, z.transform(String))),
);

export interface Cell {
  name: string;
  settings: RawSetting[];
  /** The variable that holds this cell's own key. */
  keyVariable: string | undefined;
  vars: Values["vars"];
  section: Section;
}

/** One case, on all cells. */
interface GridRow {
  name: string;
  section: Section;
  /** It is read only if it is selected: a later row of a dataset, with the `check_files` of the first. */
  isLazy: boolean;
  /** Cells with the same `vars` share one object. */
  on(cell: Cell): Case;
}

/** One case on one cell. */
export interface Pair extends PairName {
  task: Case;
  keyVariable: Cell["keyVariable"];
  /** Resolves the settings on each call: stored ones would be most of a large matrix's memory. */
  settings(): Settings;
  /** The pair's place in the whole file, whatever --only selects. */
  position: number;
}

export interface Matrix extends FileContext {
  title: string;
  repeat: number;
  /** Every table as it is written. */
  tables: Section[];
  cells: Cell[];
  grid: GridRow[];
  /** The cases of the rows that are not lazy. */
  cases: Case[];
  datasets: string[];
  /** The real paths of the datasets, of the `check_files` of every case, since one case must not show those of another, and of this file if it holds some. */
  hidden: ReadonlySet<string>;
}

/** `times` comes from --repeat, and outranks the file's `repeat`. */
export function readMatrix(
  file: string,
  table: SettingsTable,
  home: string,
  times?: number,
): Matrix {
  const top = new Section(readTomlFile(resolve(file)));
  const context = describeFile(file, table, home);
  const loose = [...context.settingKeys, ...TASK_KEYS].find((key) => top.has(key));
  if (loose) throw top.reject(loose, "is outside any table", "Move it under [defaults].");
  top.allowOnly(TOP_KEYS);

  const written = top.readOptional("repeat", count) ?? 1;
  const repeat = times ?? written;
  const cellTables = top.tables("cell").map((one) => checkKeys(one, CELL_KEYS, context));
  const caseTables = top.tables("case").map((one) => checkKeys(one, CASE_KEYS, context));
  const defaults = checkKeys(top.table("defaults"), TASK_KEYS, context);
  const cells = cellTables.flatMap((section) => readCells(section, context));
  const datasets = caseTables.map((section) => section.readOptional("dataset", dataset));
  const hasValues = datasets.some(Boolean) || cells.some(({ vars }) => vars);
  if (!hasValues) checkPlaceholders(defaults, caseTables);
  const common = { pathKeys: context.pathKeys, vars: hasValues ? {} : undefined };
  const sections = caseTables.flatMap((section, at) => {
    const paths = [section, defaults].flatMap((one) => one.given(["check_files", "workspace"], ""));
    const isAlike = !paths.some(({ value }) => String(value).includes("{"));
    return listSources(section, datasets[at], context).map((source, index) => ({
      section,
      filling: source || hasValues ? { ...common, ...source } : undefined,
      isLazy: isAlike && index > 0 && source?.row !== undefined,
    }));
  });
  const attempts = repeat * cells.length * sections.length;
  if (attempts > MAX_ATTEMPTS) {
    const complaint = `times the cells and cases is ${attempts} attempts, past the limit of ${MAX_ATTEMPTS}`;
    throw top.reject(times ? "--repeat" : "repeat", complaint, "Lower it, or split the file.");
  }
  const grid = sections.map(({ section, filling, isLazy }): GridRow => {
    const shared = section.toCase(defaults, filling);
    const variants = new Map<Cell["vars"], Case>();
    const on = ({ vars }: Cell): Case =>
      variants.getOrInsertComputed(vars, () => {
        const own = vars ? section.toCase(defaults, { ...common, ...filling, vars }) : shared;
        return readCase(own, shared, context);
      });
    return { name: shared.read("name", NAME), section: shared, isLazy, on };
  });
  const cases = grid.flatMap(({ on, isLazy }) => {
    if (isLazy) return [];
    noteStep();
    return [...new Set(cells.map(on))];
  });
  const own = cases.some(({ check }) => check?.texts) ? [realpathSync(file)] : [];
  const files = datasets.flatMap((path) => (path ? realpathSync(locateBeside(context, path)) : []));
  return {
    ...context,
    title: basename(file),
    repeat,
    tables: [defaults, ...cellTables, ...caseTables],
    cells: requireDistinctNames(cells),
    grid: requireDistinctNames(grid),
    cases,
    datasets: files,
    hidden: new Set([...files, ...own, ...cases.flatMap(({ hidden }) => hidden)]),
  };
}

type Source = Pick<Values, "match" | "row"> | undefined;

/** One for each case that the table makes. */
function listSources(section: Section, file: string | undefined, roots: Roots): Source[] {
  if (file && section.has("each"))
    throw section.reject("dataset", "stands beside each", "Keep one of them.");
  if (file) return readDataset(locateBeside(roots, file), MAX_ATTEMPTS).map((row) => ({ row }));
  if (!section.has("each")) return [undefined];
  return findMatches(section, roots).map((match) => ({ match }));
}

/** Where a key that is no setting belongs. */
function findPlace(key: string): string | undefined {
  if (key === "repeat") return "above the first table of the file";
  if (TASK_KEYS.includes(key)) return "into a [[case]] or [defaults]";
  if (key === "name") return undefined;
  if (CASE_KEYS.includes(key)) return "into a [[case]]";
  return CELL_KEYS.includes(key) ? "into a [[cell]]" : undefined;
}

function checkKeys(section: Section, own: readonly string[], context: FileContext): Section {
  const misplaced = section.keys.find((key) => !own.includes(key) && findPlace(key));
  if (misplaced)
    throw section.reject(misplaced, "is misplaced", `Move it ${findPlace(misplaced)}.`);
  section.allowOnly([...own, ...context.settingKeys]);
  return section;
}

/** In a file with no `each`, braces are only text. */
function checkPlaceholders(defaults: Section, cases: readonly Section[]): void {
  if (!cases.some((section) => section.has("each"))) return;
  for (const { key, value } of defaults.given(defaults.keys, "")) {
    const plain = hasPlaceholder(value) && cases.find((one) => !one.has("each") && !one.has(key));
    if (!plain) continue;
    const complaint = "comes from [defaults] with {path} or {name}, which only each fills in";
    throw plain.reject(key, complaint, `Give this case its own ${key}.`);
  }
}

/** Names of cells and cases become directories, and some file systems take `A` and `a` for one. */
function requireDistinctNames<Named extends Cell | GridRow>(all: Named[]): Named[] {
  const seen = new Set<string>();
  for (const { name, section } of all) {
    const each = section.has("each") ? ", such as {path}" : "";
    const example = section.has("dataset") ? ", from a column of ids" : each;
    if (seen.has(name.toLowerCase()))
      throw section.reject("name", "is used twice", `Give each its own name${example}.`);
    seen.add(name.toLowerCase());
  }
  return all;
}

function describeFile(file: string, table: SettingsTable, home: string): FileContext {
  const rows = listRows(table);
  const settable = rows.filter(({ policy }) => policy.matrix !== "refuse");
  return {
    directory: realpathSync(dirname(resolve(file))),
    home,
    settingKeys: [...new Set(settable.map(({ key }) => key))],
    rowsByFlag: mapFlags(rows),
    pathKeys: new Set(rows.flatMap(({ key, policy }) => (policy.path ? key : []))),
    matches: new Map(),
  };
}

/** One cell, or one for each of the table's `models`. */
function readCells(section: Section, { settingKeys, directory }: FileContext): Cell[] {
  const cell = {
    name: section.read("name", NAME),
    settings: section.given(settingKeys, directory),
    keyVariable: section.readOptional("key_env", variable),
    vars: section.readOptional("vars", texts),
    section,
  };
  const [list] = section.given(["models"], directory);
  if (!list) return [cell];
  if (section.has(general.model.key))
    throw section.reject("models", "stands beside model", "Keep one of them.");
  return section.read("models", models).map((model) => {
    const name = `${cell.name}-${model}`;
    if (!NAME.schema().safeParse(name).success)
      throw section.reject("models", `makes a name that is not ${NAME.expected}`, "Shorten name.");
    const own = { ...list, key: general.model.key, value: model };
    return { ...cell, name, settings: [own, ...cell.settings] };
  });
}

/** A glob such as `**` would otherwise find the workspaces that earlier attempts left. */
function liesInResults(path: string, directory: string): boolean {
  if (/^\.\.?$/.test(parse(path).base)) return false;
  return existsSync(join(directory, path, MANIFEST)) || liesInResults(dirname(path), directory);
}

/** What a case's `each` matches, relative to the matrix file, in an order that is the same on every machine. */
function findMatches(section: Section, { directory, home }: Roots): string[] {
  const pattern = expandHome(section.read("each", glob), home);
  const matches: string[] = [];
  try {
    for (const found of new Bun.Glob(pattern).scanSync({ cwd: directory, onlyFiles: false })) {
      const path = relative(directory, resolve(directory, found)) || ".";
      if (!liesInResults(path, directory) && matches.push(path) > MAX_ATTEMPTS) break;
    }
  } catch (error) {
    const action = "Narrow the glob, or make that directory readable.";
    throw section.reject("each", `cannot be searched: ${messageOf(error)}`, action);
  }
  if (matches.length > 0) return matches.sort();
  const action = `Write it relative to ${directory}, with no slash inside braces.`;
  throw section.reject("each", "matches no file or directory", action);
}
