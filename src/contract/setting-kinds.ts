// The kinds of value that a setting or an option can take, each with its parser and its wording.
import * as z from "zod/mini";

/** How one value is written. Flags, variables and files all arrive as text. */
export interface Kind<Value> {
  /** Stands for the value in help. */
  hint: string;
  /** Completes "X must be …". */
  expected: string;
  /** Built on demand: a run sets few of the rows, and building them all slows its start. */
  schema(): z.ZodMiniType<Value>;
  choices?: readonly string[];
  /** What its JSON Schema cannot learn from `schema`. */
  json?: z.core.JSONSchema.JSONSchema;
}

export function matching(hint: string, expected: string, pattern: RegExp): Kind<string> {
  return { hint, expected, schema: () => z.string().check(z.regex(pattern)) };
}

export function text(hint: string): Kind<string> {
  return { hint, expected: "text", schema: () => z.string() };
}

/** Text that goes into a harness's argv, where a leading dash would make it an option. */
export function word(hint: string): Kind<string> {
  return matching(hint, "one line of text that does not start with a dash", /^[^-\n][^\n]*$/);
}

const MAX_GLOB_ALTERNATIVES = 1000;

/** At least as many as the braces stand for. Each is searched for, and a few braces make millions. */
function countAlternatives(pattern: string): number {
  const [, ...braced] = pattern.replace(/::.*/s, "").split("{");
  return braced.reduce((product, choices) => product * choices.split(",").length, 1);
}

/** `rest` says what may follow the glob, and `form` matches the whole. */
export function glob(hint: string, rest: string, form: RegExp): Kind<string> {
  const isSmall = (pattern: string): boolean => countAlternatives(pattern) <= MAX_GLOB_ALTERNATIVES;
  return {
    hint,
    expected: `a glob whose braces make at most ${MAX_GLOB_ALTERNATIVES} patterns, ${rest}`,
    schema: () => z.string().check(z.regex(form), z.refine(isSmall)),
  };
}

export function choice<const Choice extends string>(...choices: Choice[]): Kind<Choice> {
  return {
    hint: choices.join("|"),
    expected: `one of: ${choices.join(", ")}`,
    schema: () => z.enum(choices),
    choices,
  };
}

export const boolean: Kind<boolean> = {
  hint: "true|false",
  expected: "one of: true, false",
  schema: () => z.stringbool({ truthy: ["true", "1"], falsy: ["false", "0"], case: "sensitive" }),
  choices: ["true", "false"],
};

function numeric(pattern: RegExp, accepts: (value: number) => boolean): z.ZodMiniType<number> {
  return z.pipe(z.string().check(z.regex(pattern)), z.transform(Number)).check(z.refine(accepts));
}

export function integer(least: number, most: number): Kind<number> {
  return {
    hint: "N",
    expected: `a whole number from ${least} to ${most}`,
    schema: () => numeric(/^\d+$/, (value) => value >= least && value <= most),
    json: { type: ["integer", "string"], minimum: least, maximum: most },
  };
}

export const count: Kind<number> = {
  ...integer(1, Number.MAX_SAFE_INTEGER),
  expected: "a whole number above 0",
};

export const dollars: Kind<number> = {
  hint: "USD",
  expected: "an amount above 0, such as 2.50",
  schema: () => numeric(/^\d{0,9}\.?\d{1,9}$/, (value) => value > 0),
  json: { type: ["number", "string"], exclusiveMinimum: 0 },
};

export const fraction: Kind<number> = {
  hint: "RATE",
  expected: "a number from 0 to 1, such as 0.8",
  schema: () => numeric(/^\d?\.?\d+$/, (value) => value <= 1),
  json: { type: ["number", "string"], minimum: 0, maximum: 1 },
};

const UNIT_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
};
const DURATION = /^([1-9]\d*)(ms|s|m|h|d)$/;
const LONGEST_DURATION_MS = 24 * 3_600_000;

/** NaN unless `duration` is a positive whole number and a unit. */
export function toMilliseconds(duration: string): number {
  const [, amount, unit = ""] = DURATION.exec(duration) ?? [];
  return Number(amount) * (UNIT_MS[unit] ?? Number.NaN);
}

export const duration: Kind<string> = {
  hint: "DUR",
  expected: "a whole number with a unit (ms, s, m or h), such as 90s, and at most 24h",
  schema: () => z.string().check(z.refine((value) => toMilliseconds(value) <= LONGEST_DURATION_MS)),
  json: { pattern: DURATION.source },
};

export const age: Kind<string> = {
  hint: "DUR",
  expected: "a whole number with a unit (s, m, h or d), such as 7d",
  schema: () => z.string().check(z.refine((value) => toMilliseconds(value) > 0)),
};

function isPlainHttpUrl(value: string): boolean {
  const url = URL.parse(value);
  if (!url || !["http:", "https:"].includes(url.protocol)) return false;
  return !(url.username || url.password || url.hash);
}

export const httpUrl: Kind<string> = {
  hint: "URL",
  expected: "an http or https URL with no user, password or fragment",
  schema: () => z.string().check(z.refine(isPlainHttpUrl)),
};

export const price = matching(
  "MODEL=IN,OUT[,CACHED]",
  "a model and its dollars per million input, output and cached tokens, such as my-model=2,10,0.2",
  /^[^\s=]+=\d{0,9}\.?\d{1,9}(, ?\d{0,9}\.?\d{1,9}){1,2}$/,
);

/** The next step for a `--max-cost` that lacks this model's price. */
export function askForPrice(model: string): string {
  return `Add --price ${model}=IN,OUT in dollars per million tokens, or use --max-tokens instead.`;
}

export const host: Kind<string> = {
  hint: "HOST",
  expected: "a host with no scheme or path, such as example.com, *.example.com or localhost:5432",
  schema: () =>
    z.string().check(
      z.regex(/^((\*\.)?[\p{L}\p{N}_][\p{L}\p{N}_.-]*|\[[\da-f:]+\])(:[1-9]\d*)?$/iu),
      z.refine((value) => URL.canParse(`http://${value}`)),
    ),
};
