// The shape of a row of the settings table, and of the values that are resolved against it.
import { resolve } from "node:path";
import { RunnerError } from "./errors.ts";
import type { Warning } from "./result.ts";
import { boolean, type Kind } from "./setting-kinds.ts";

/** From the least to the most. */
export const ACCESS_LEVELS = ["read", "workspace", "full"] as const;

export type AccessLevel = (typeof ACCESS_LEVELS)[number];

/**
 * What happens to a value in a project file. `announce` names it on stderr. With `-inside`, it is a
 * path that must stay in the project. With `add`, it is a list that joins the user's own.
 */
export type Trust = `${"allow" | "announce"}${"" | "-inside"}` | "add" | "refuse";

type Saved = "family" | "family-only" | "if-fits";

/** Where a setting may come from and how far it reaches. A missing entry means no. */
export interface Policy {
  /** Whether `.prose/cli.toml`, which a cloned repository wrote, may set it. */
  project: Trust | ((value: unknown) => Trust);
  /**
   * Whether `cli harness use` saves it, and so ties it to the harness that the same file names.
   * A `family` value reaches only that harness and its presets; `if-fits`, any that can use it.
   * Another harness refuses a `family-only` value, since to leave it out would change who is called.
   */
  saved?: Saved | ((value: unknown) => Saved);
  /**
   * The flag after the command, or in a matrix's `argv`: it goes to the model, exits 2, or counts as
   * ours. Refuse a gate, a cap, and whatever confines or protects.
   */
  late: "forward" | "refuse" | "refuse-after-run" | "take";
  /** What the value names on this machine; `any` is a file or a directory. `~/` works in it. */
  path?: "file" | "dir" | "any";
  /**
   * A matrix takes it only from its `file`, and fingerprints it; or also from this `machine`'s
   * flags, variables and user file; or has no use for it in an attempt; or refuses the key.
   */
  matrix: "file" | "machine" | "unused" | "refuse";
}

/** One row of the settings table: a flag, a variable, a config key, and their help. */
export interface Setting<Value = unknown> {
  /** The config key. */
  key: string;
  /** Without its dashes. */
  flag: string;
  /** The flag that undoes a switch. */
  opposite?: string;
  variable: string | null;
  help: string;
  kind: Kind<unknown>;
  shape: "value" | "list" | "switch";
  fallback: Value;
  policy: Policy;
  /** The level of access that a value amounts to. A project file may give none above the user's own. */
  grants?(value: unknown): AccessLevel | undefined;
  /** The short `prose --help` lists it. A test keeps that to one screen. */
  common?: boolean;
  /** Repeating the flag is an error; otherwise the last one wins. */
  once?: boolean;
  /** Neither a variable nor a file may set it. */
  flagOnly?: boolean;
  /** Every `prose cli` command takes the flag, and not only those that list it. */
  everyCommand?: boolean;
  /** Whether `cli config explain` lists it among the values. Default: when it is set. */
  explained?: "always" | "never";
}

/** A row as it is written. Its flag and variable follow from its key, unless it names them. */
type Row = Omit<Setting, "flag" | "variable" | "kind" | "shape" | "fallback"> &
  Partial<Pick<Setting, "flag" | "variable">>;

function addNames(row: Row): Row & Pick<Setting, "flag" | "variable"> {
  const variable = row.flagOnly ? null : `PROSE_${row.key.toUpperCase()}`;
  return { flag: row.key.replaceAll("_", "-"), variable, ...row };
}

export function setting<Value>(
  row: Row & { kind: Kind<Value>; fallback: NoInfer<Value> },
): Setting<Value>;
export function setting<Value>(row: Row & { kind: Kind<Value> }): Setting<Value | undefined>;
export function setting(row: Row & { kind: Kind<unknown>; fallback?: unknown }): Setting {
  return { ...addNames(row), kind: row.kind, shape: "value", fallback: row.fallback };
}

/** Names the lists that are empty whatever a file says, which no flag can say. The library sets it. */
export const EMPTY_LISTS_VARIABLE = "PROSE_EMPTY_LISTS";

/** A flag that may be repeated. Lists have no variable. */
export function listSetting<Item>(row: Row & { kind: Kind<Item> }): Setting<readonly Item[]> {
  return { ...addNames(row), kind: row.kind, shape: "list", variable: null, fallback: [] };
}

/** A flag without a value; `--no-NAME` turns the key NAME off. */
export function switchSetting(row: Row & { fallback?: boolean }): Setting<boolean> {
  return { ...addNames(row), kind: boolean, shape: "switch", fallback: row.fallback ?? false };
}

/** For a list of directories that the agent is given. */
export const GIVEN_DIRECTORIES: Setting["policy"] = {
  project: "announce-inside",
  late: "forward",
  path: "dir",
  matrix: "file",
};

export function judgeProjectValue({ policy: { project } }: Setting, value: unknown): Trust {
  return typeof project === "function" ? project(value) : project;
}

export function judgeSavedValue({ policy: { saved } }: Setting, value: unknown): Saved | undefined {
  return typeof saved === "function" ? saved(value) : saved;
}

export interface Source {
  kind:
    | "default"
    | "user-config"
    | "project-config"
    | "named-config"
    | "environment"
    | "flag"
    | "matrix";
  /** The flag, the variable or `path:line`. */
  location: string;
}

/** A value as the user gave it, not yet checked. */
export interface RawSetting {
  key: string;
  value: unknown;
  source: Source;
  /** The harness that the same config file names. */
  savedFor?: string;
  /** Tells the tables of a matrix file apart, since each is a source of its own. */
  table?: object;
  /** Where a relative path starts, if not in the working directory. */
  directory?: string;
  /** Of a checked value: the same before `~/` was expanded, and so alike on every machine. */
  written?: unknown;
}

/** What one harness adds to the settings table. */
export interface SettingsScope {
  /** The id of the harness behind a preset; otherwise its own. */
  family: string;
  /** Rows that apply only to some harnesses. */
  settings: readonly Setting[];
  /** Variables read only for this harness. They rank above the general ones. */
  variables?: Readonly<Record<string, Setting>>;
  /** A preset's own defaults, by key. */
  defaults?: Readonly<Record<string, string>>;
}

/** By each of their flags. */
export function mapFlags(rows: readonly Setting[]): Map<string, Setting> {
  return new Map(
    rows.flatMap((row) => [row.flag, row.opposite ?? row.flag].map((flag) => [flag, row])),
  );
}

export interface SettingsTable {
  general: readonly Setting[];
  /** By harness id. */
  scopes: ReadonlyMap<string, SettingsScope>;
}

export function listRows({ general, scopes }: SettingsTable): Setting[] {
  return [...new Set([...general, ...[...scopes.values()].flatMap((scope) => scope.settings)])];
}

/** Checked values, each with its source. */
export class Settings {
  constructor(
    /** The winning value of each key that was given. */
    readonly given: ReadonlyMap<string, RawSetting>,
    /** The values that the chosen harness has no use for. A run refuses them. */
    readonly inapplicable: readonly RawSetting[] = [],
    readonly warnings: readonly Warning[] = [],
  ) {}

  get<Value>(row: Setting<Value>): Value {
    // The resolver checked each value against the row with this key.
    return (this.given.get(row.key)?.value as Value | undefined) ?? row.fallback;
  }

  /** The row's paths, made absolute. Those of a file start beside it, and the others in `cwd`. */
  paths(row: Setting<string | readonly string[] | undefined>, cwd: string): string[] {
    const start = this.given.get(row.key)?.directory ?? cwd;
    return [this.get(row) ?? []].flat().map((path) => resolve(start, path));
  }

  source(row: Setting): Source {
    return this.given.get(row.key)?.source ?? { kind: "default", location: "built-in" };
  }

  /** The error for a value that is well formed but cannot be used. */
  reject(row: Setting, reason: string, action: string, details: object = {}): RunnerError {
    const source = this.given.get(row.key)?.source.location ?? `--${row.flag}`;
    return new RunnerError("CONFIG_INVALID", { reason, source, action, ...details });
  }
}

/** A flag or variable is called by its own name, a line of a file by its key. */
export function nameSetting({ key, source }: RawSetting): string {
  return source.kind === "flag" || source.kind === "environment" ? source.location : key;
}
