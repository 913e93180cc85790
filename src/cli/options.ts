// The runner's options, and a strict reader of them.
// citty's own parser accepts unknown flags and drops repeated ones.

import { parseArgs } from "node:util";
import { invocationError, type RunnerError } from "../contract/errors.ts";
import {
  listRows,
  mapFlags,
  type RawSetting,
  type Setting,
  type SettingsTable,
} from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { harnesses, hosted } from "../harness/list.ts";
import { didYouMean } from "../platform/did-you-mean.ts";

/** The one table: the general rows, joined with those of every harness. */
export const settingsTable: SettingsTable = {
  general: Object.values(general),
  scopes: new Map([hosted, ...harnesses].map((harness) => [harness.id, harness])),
};

export const rowsByFlag: ReadonlyMap<string, Setting> = mapFlags(listRows(settingsTable));

/** By name, whether an option takes a value. */
export type OptionTypes = Readonly<Record<string, { type: "string" | "boolean"; short?: string }>>;

export interface Option {
  name: string;
  /** Absent for a switch. */
  value?: string;
}

export function toType(isSwitch: boolean): OptionTypes[string] {
  return { type: isSwitch ? "boolean" : "string" };
}

export const runnerOptionTypes: OptionTypes = {
  ...Object.fromEntries(
    [...rowsByFlag].map(([flag, row]) => [flag, toType(row.shape === "switch")]),
  ),
  help: { type: "boolean", short: "h" },
  version: { type: "boolean" },
};

export type Token = NonNullable<ReturnType<typeof parseArgs>["tokens"]>[number];

export function tokenize(args: readonly string[], types: OptionTypes): Token[] {
  return parseArgs({ args: [...args], options: types, strict: false, tokens: true }).tokens;
}

export function checkOption(token: Extract<Token, { kind: "option" }>, types: OptionTypes): Option {
  const { name, rawName, value, inlineValue } = token;
  const fail = (reason: string, action: string): RunnerError =>
    invocationError(reason, action, { source: rawName });
  const type = Object.hasOwn(types, name) ? types[name]?.type : undefined;
  if (!type) {
    // One letter is close to any name.
    const guess = name.length > 1 ? didYouMean(name, Object.keys(types), "--") : "";
    const help = types === runnerOptionTypes ? "--help --verbose" : "--help";
    throw fail(`${rawName} is not an option here.`, `${guess}${help} lists them all.`);
  }
  if (type === "boolean" && value !== undefined) {
    throw fail(`${rawName} takes no value.`, `Write ${rawName} alone.`);
  }
  if (type === "string" && (value === undefined || (!inlineValue && value.startsWith("--")))) {
    throw fail(`${rawName} needs a value.`, `Write ${rawName} VALUE, or ${rawName}=VALUE.`);
  }
  return { name, value };
}

/** An option as a user would type it. */
export function toWords({ name, value }: Option): string[] {
  if (value === undefined) return [`--${name}`];
  return value.startsWith("--") ? [`--${name}=${value}`] : [`--${name}`, value];
}

/** The uses of a list's flag gather. Of any other flag, the last one wins. */
function toFlag(row: Setting, uses: readonly Option[]): RawSetting {
  const flag = `--${uses.at(-1)?.name}`;
  if (row.once && uses.length > 1) {
    const reason = `${flag} is given more than once.`;
    throw invocationError(reason, "Keep the one that you mean.", { source: flag });
  }
  const switchedOn = flag === `--${row.key.replaceAll("_", "-")}`;
  const values = uses.map(({ value }) => value ?? switchedOn);
  const value = row.shape === "list" ? values : values.at(-1);
  return { key: row.key, value, source: { kind: "flag", location: flag } };
}

/** Runner options as values for the resolver. */
export function toFlags(options: readonly Option[]): RawSetting[] {
  return [...Map.groupBy(options, ({ name }) => rowsByFlag.get(name))].flatMap(([row, uses]) =>
    row ? toFlag(row, uses) : [],
  );
}
