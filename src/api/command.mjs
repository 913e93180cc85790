// @ts-check
// From the library's words and options to the arguments of the executable, which checks their values.
import { EMPTY_LISTS_VARIABLE, OPTIONS } from "../../build/npm/contract.mjs";
import { refuse } from "./error.mjs";

/** The executable would answer these words itself, unless a `--` comes first. */
const FOR_THE_RUNNER = /^(?!--(?:\0|$))(?:-|(?:cli|help)(?:\0|$)|run\0(?:-h|--help)(?:\0|$))/;
const SHAPES = {
  list: "an array of strings",
  switch: "true or false",
  value: "a string or a number",
};

/** @type {(value: unknown) => boolean} */
const isText = (value) => typeof value === "string" && !value.includes("\0");

/** @param {readonly string[]} argv @returns {readonly string[]} */
function toWords(argv) {
  if (!Array.isArray(argv) || !Array.from(argv).every(isText))
    throw refuse("The command must be an array of strings, with no NUL.", 'Write ["run", "FILE"].');
  // The executable refuses a gate or a cap after the command, but would obey these.
  const open = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  for (const [name, { flag, isTakenLate }] of Object.entries(OPTIONS)) {
    if ((isTakenLate ? open : open.slice(0, 1)).some((word) => word.split("=")[0] === flag)) {
      const action = `Give the option ${name} or, if it is for the program, put "--" before it.`;
      throw refuse(`${flag} is among the words for the model.`, action);
    }
  }
  return FOR_THE_RUNNER.test(argv.join("\0")) ? ["--", ...argv] : argv;
}

/** @param {string} name @returns {(typeof OPTIONS)[string]} */
function findOption(name) {
  const option = Object.hasOwn(OPTIONS, name) && OPTIONS[name];
  if (option) return option;
  const fold = (/** @type {string} */ text) => text.replace(/[-_]|s$/g, "").toLowerCase();
  const meant = Object.keys(OPTIONS).find((known) => fold(known) === fold(name));
  const action = meant ? `Did you mean ${meant}?` : "Options are the config keys, in camelCase.";
  throw refuse(`${name} is not an option of the library.`, action);
}

/**
 * The variables say what no flag can, so that `false` and `[]` outrank a config file too.
 * @param {readonly string[]} argv @param {object} settings
 * @returns {{ args: string[], variables: Record<string, string> }}
 */
export function toCommand(argv, settings) {
  const args = [];
  /** @type {Record<string, string>} */
  const variables = {};
  for (const [name, value] of Object.entries(settings)) {
    const { key, flag, shape, variable, flags } = findOption(name);
    if (value === undefined) continue;
    const items = [value].flat();
    const fits = (/** @type {unknown} */ item) =>
      shape === "switch" ? typeof item === "boolean" : isText(item) || Number.isFinite(item);
    if (Array.isArray(value) !== (shape === "list") || !items.every(fits))
      throw refuse(`The option ${name} must be ${SHAPES[shape]}.`, "Correct or remove it.");
    if (items.length === 0)
      variables[EMPTY_LISTS_VARIABLE] = `${variables[EMPTY_LISTS_VARIABLE] ?? ""} ${key}`;
    else if (shape !== "switch") args.push(...items.map((item) => `${flag}=${item}`));
    else if (flags?.[value]) args.push(flags[value]);
    else if (variable) variables[variable] = String(value);
  }
  return { args: [...args, ...toWords(argv)], variables };
}
