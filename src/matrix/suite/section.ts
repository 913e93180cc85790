// Reads typed values from one table of a matrix file, with its placeholders filled in.

import { resolve } from "node:path";
import * as z from "zod/mini";
import { getSchema } from "../../config/resolve-settings.ts";
import { findKeyLine, type TomlFile } from "../../config/toml-file.ts";
import { RunnerError } from "../../contract/errors.ts";
import type { RawSetting, Setting } from "../../contract/setting.ts";
import { type Kind, matching } from "../../contract/setting-kinds.ts";
import { didYouMean } from "../../platform/did-you-mean.ts";
import { expandHome } from "../../platform/paths.ts";
import { fill, TemplateError, type Values } from "./template.ts";

const tableSchema = z.record(z.string(), z.unknown());
const HEADER = /^\s*\[\[?\s*["']?([\w-]+)["']?\s*\]/;
export const RELATIVE = /^(\.\.?|~)\//;

/** Where the paths of a matrix file start. */
export interface Roots {
  directory: string;
  /** What `~/` stands for. */
  home: string;
}

export function locateBeside({ directory, home }: Roots, word: string): string {
  return resolve(directory, expandHome(word, home));
}

/** What one of `check_files` stands for on the disk. */
export interface CheckFiles {
  /** Real paths. */
  paths: string[];
  glob?: { root: string; pattern: string };
}

export interface FileContext extends Roots, Pick<Values, "pathKeys"> {
  /** Many cases may share one of their `check_files`. */
  matches: Map<string, CheckFiles>;
  settingKeys: readonly string[];
  rowsByFlag: ReadonlyMap<string, Setting>;
}

export type ValueKind<Value> = Pick<Kind<Value>, "expected" | "schema">;

export function toKind<Value>(expected: string, schema: z.ZodMiniType<Value>): ValueKind<Value> {
  return { expected, schema: () => schema };
}

export function toListKind(
  what: string,
  item: z.ZodMiniType<string>,
  least = 0,
): ValueKind<string[]> {
  const list = z.array(item);
  return toKind(`a list of quoted ${what}`, least > 0 ? list.check(z.minLength(least)) : list);
}

const ONE_LINE = /^(?=.*\S)[^\p{Cc}\u2028\u2029]{1,100}$/u;
export const NAME = matching("NAME", "one line of 1 to 100 characters", ONE_LINE);

/** One table of a matrix file. Its errors name the key, the table and the line. */
export class Section {
  constructor(
    private readonly file: TomlFile,
    private readonly values: Readonly<Record<string, unknown>> = file.table,
    /** The table's name, and its index among those of that name; absent for the top of the file. */
    private readonly header?: { name: string; index: number },
    /** The table whose keys count where this one lacks them. */
    readonly defaults?: Section,
    private readonly filling?: Values,
  ) {}

  /** This table as a case: over `defaults`, and with its placeholders filled, if it has any values. */
  toCase(defaults: Section, filling?: Values): Section {
    const filled = new Section(this.file, defaults.values, defaults.header, undefined, filling);
    return new Section(this.file, this.values, this.header, filled, filling);
  }

  get keys(): string[] {
    return Object.keys(this.values);
  }

  /** Whether this table itself has the key, whatever its defaults say. */
  has(key: string): boolean {
    return Object.hasOwn(this.values, key);
  }

  /** The value of `key`, which must be there. */
  read<Value>(key: string, kind: ValueKind<Value>): Value {
    const value = this.readOptional(key, kind);
    if (value === undefined) throw this.reject(key, "is missing", `Set it to ${kind.expected}.`);
    return value;
  }

  readOptional<Value>(key: string, kind: ValueKind<Value>): Value | undefined {
    const value = this.#get(key);
    if (value === undefined) return this.defaults?.readOptional(key, kind);
    const parsed = getSchema(kind).safeParse(value);
    if (parsed.success) return parsed.data;
    throw this.reject(key, `must be ${kind.expected}`);
  }

  /** The words of a command that was read, without the text of a row that is no path. */
  readMasked(key: string): string[] {
    if (!this.has(key)) return this.defaults?.readMasked(key) ?? [];
    return [this.#get(key, true)].flat().map(String);
  }

  table(name: string): Section {
    const values = this.readOptional(name, toKind(`one table, headed [${name}]`, tableSchema));
    return new Section(this.file, values ?? {}, { name, index: 0 });
  }

  tables(name: string): Section[] {
    const schema = z.array(tableSchema).check(z.minLength(1));
    const all = this.read(name, toKind(`one or more tables, each headed [[${name}]]`, schema));
    return all.map((values, index) => new Section(this.file, values, { name, index }));
  }

  allowOnly(known: readonly string[]): void {
    const stray = this.keys.find((key) => !known.includes(key));
    if (stray === undefined) return;
    const action = `${didYouMean(stray, known)}Correct or remove it.`;
    throw this.reject(stray, "is not a known key", action);
  }

  /** Those of `keys` that are set here, for the settings resolver. */
  given(keys: readonly string[], directory: string): RawSetting[] {
    const own = this.keys.filter((key) => keys.includes(key));
    return own.map((key) => {
      // The line is looked for only if an error names it.
      const locate = (): string => this.#locate(key);
      const source = {
        kind: "matrix",
        get location(): string {
          return locate();
        },
      } as const;
      return { key, value: this.#get(key), directory, table: this.values, source };
    });
  }

  reject(key: string, complaint: string, action = `Correct ${key}.`): RunnerError {
    if (!this.has(key) && this.defaults?.has(key))
      return this.defaults.reject(key, complaint, action);
    const reason = `${key}${this.#describePlace()} ${complaint}.`;
    return new RunnerError("CONFIG_INVALID", { reason, source: this.#locate(key), action });
  }

  #get(key: string, isMasked = false): unknown {
    const { filling, values } = this;
    if (!this.has(key)) return key === "name" ? (filling?.match ?? filling?.row?.name) : undefined;
    try {
      return filling ? fill(values[key], key, filling, isMasked) : values[key];
    } catch (error) {
      throw error instanceof TemplateError ? this.reject(key, error.message, error.action) : error;
    }
  }

  #describePlace(): string {
    if (!this.header) return "";
    const { name, index } = this.header;
    const subject = this.filling?.row?.source ?? this.filling?.match;
    if (name === "defaults") return ` in [defaults]${subject ? `, for ${subject},` : ""}`;
    if (this.filling?.row) return ` in case ${index + 1}, for ${subject},`;
    // The fault may be in the name's own placeholders.
    const own = this.filling?.vars ? (subject ?? this.values.name) : this.#get("name");
    return ` in ${name} ${typeof own === "string" ? `"${own}"` : index + 1}`;
  }

  /** `path:line` of the key, or of the table if the key is absent. */
  #locate(key: string): string {
    const { header, file } = this;
    const lines = file.text.split("\n");
    const starts = lines.flatMap((line, at) => (HEADER.exec(line)?.[1] === header?.name ? at : []));
    const start = header ? (starts[header.index] ?? findKeyLine(lines, header.name)) : 0;
    const offset = this.has(key) ? findKeyLine(lines.slice(Math.max(0, start)), key) : 0;
    return `${file.path}:${Math.max(0, start) + Math.max(0, offset) + 1}`;
  }
}
