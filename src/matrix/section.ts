// Reads typed values from one table of a matrix file.
import * as z from "zod/mini";
import { findKeyLine, type TomlFile } from "../config/toml-file.ts";
import { RunnerError } from "../contract/errors.ts";
import type { RawSetting } from "../contract/setting.ts";
import type { Kind } from "../contract/setting-kinds.ts";
import { didYouMean } from "../platform/did-you-mean.ts";
import { blameSlip, findValueSlip } from "../platform/slips.ts";

const tableSchema = z.record(z.string(), z.unknown());
const HEADER = /^\s*\[\[?\s*["']?([\w-]+)["']?\s*\]/;

/** One table of a matrix file. Its errors name the key, the table and the line. */
export class Section {
  private constructor(
    private readonly file: TomlFile,
    private readonly values: Readonly<Record<string, unknown>>,
    /** The table's name, and its index among those of that name; absent for the top of the file. */
    private readonly header?: { name: string; index: number },
  ) {}

  static top(file: TomlFile): Section {
    return new Section(file, file.table);
  }

  has(key: string): boolean {
    return Object.hasOwn(this.values, key);
  }

  /** The value of `key`, which must be there. */
  read<Value>(key: string, kind: Pick<Kind<Value>, "expected" | "schema">): Value {
    if (!this.has(key)) throw this.reject(key, "is missing", `Set it to ${kind.expected}.`);
    const parsed = kind.schema().safeParse(this.values[key]);
    if (parsed.success) return parsed.data;
    const value = this.values[key];
    const slip = typeof value === "string" ? findValueSlip(value) : undefined;
    throw this.reject(key, blameSlip(`must be ${kind.expected}`, slip), slip?.fix);
  }

  table(name: string): Section {
    const expected = `one table, headed [${name}]`;
    const values = this.has(name) ? this.read(name, { expected, schema: () => tableSchema }) : {};
    return new Section(this.file, values, { name, index: 0 });
  }

  tables(name: string): Section[] {
    const expected = `one or more tables, each headed [[${name}]]`;
    return this.read(name, {
      expected,
      schema: () => z.array(tableSchema).check(z.minLength(1)),
    }).map((values, index) => new Section(this.file, values, { name, index }));
  }

  allowOnly(known: readonly string[]): void {
    const stray = Object.keys(this.values).find((key) => !known.includes(key));
    if (stray === undefined) return;
    const action = `${didYouMean(stray, known)}Correct or remove it.`;
    throw this.reject(stray, "is not a known key", action);
  }

  /** Those of `keys` that are set here, for the settings resolver. */
  given(keys: readonly string[], directory: string): RawSetting[] {
    const locate = (key: string): string => this.#locate(key);
    return Object.entries(this.values)
      .filter(([key]) => keys.includes(key))
      .map(([key, value]) => ({
        key,
        value,
        directory,
        source: {
          kind: "matrix",
          get location(): string {
            return locate(key);
          },
        },
      }));
  }

  reject(key: string, complaint: string, action = `Correct ${key}.`): RunnerError {
    return new RunnerError("CONFIG_INVALID", {
      reason: `${key}${this.#describePlace()} ${complaint}.`,
      source: this.#locate(key),
      action,
    });
  }

  #describePlace(): string {
    if (!this.header) return "";
    const { name, index } = this.header;
    if (name === "defaults") return " in [defaults]";
    return ` in ${name} ${typeof this.values.name === "string" ? `"${this.values.name}"` : index + 1}`;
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
