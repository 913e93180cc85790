// Reads options strictly. citty's own parser accepts unknown flags and drops repeated ones.
import { parseArgs } from "node:util";
import { RunnerError } from "../contract/errors.ts";
import type { RawSetting } from "../contract/setting.ts";
import { didYouMean } from "../platform/did-you-mean.ts";
import { rowsByFlag } from "./settings-table.ts";

/** By name, whether an option takes a value. */
export type OptionTypes = Readonly<Record<string, { type: "string" | "boolean"; short?: string }>>;

export interface Option {
  name: string;
  /** Absent for a switch. */
  value?: string;
}

export const runnerOptionTypes: OptionTypes = {
  ...Object.fromEntries(
    [...rowsByFlag].map(([flag, { shape }]) => [
      flag,
      { type: shape === "switch" ? "boolean" : "string" },
    ]),
  ),
  help: { type: "boolean", short: "h" },
  version: { type: "boolean" },
};

export function invocationError(reason: string, action?: string): RunnerError {
  return new RunnerError("INVOCATION_INVALID", { reason, action });
}

export type Token = NonNullable<ReturnType<typeof parseArgs>["tokens"]>[number];

export function tokenize(args: readonly string[], types: OptionTypes): Token[] {
  return parseArgs({ args: [...args], options: types, strict: false, tokens: true }).tokens;
}

export function checkOption(token: Extract<Token, { kind: "option" }>, types: OptionTypes): Option {
  const { name, rawName, value, inlineValue } = token;
  const fail = (reason: string, action: string): RunnerError =>
    new RunnerError("INVOCATION_INVALID", { reason, action, source: rawName });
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

/** Runner options as values for the resolver: lists gather, and otherwise the last one wins. */
export function toFlags(options: readonly Option[]): RawSetting[] {
  return [...Map.groupBy(options, ({ name }) => rowsByFlag.get(name))].flatMap(
    ([row, uses]): RawSetting[] => {
      const name = uses.at(-1)?.name;
      if (!row) return [];
      if (row.once && uses.length > 1) {
        throw new RunnerError("INVOCATION_INVALID", {
          reason: `--${name} is given more than once.`,
          source: `--${name}`,
          action: "Keep the one that you mean.",
        });
      }
      const switchedOn = name === row.key.replaceAll("_", "-");
      const values = uses.map(({ value }) => value ?? switchedOn);
      const value = row.shape === "list" ? values : values.at(-1);
      return [{ key: row.key, value, source: { kind: "flag", location: `--${name}` } }];
    },
  );
}
