// Holds action.yml and its tables to their rules, and to what they repeat.
import { expect, test } from "bun:test";
import { HARNESSES } from "../../action/harnesses.mjs";
import { splitWords } from "../../action/inputs.mjs";
import action from "../../action.yml";
import page from "../../docs/github-action.md" with { type: "text" };
import { harnesses } from "../../src/harness/list.ts";

test("no script holds an expression, and only the last step gets the key", () => {
  const { steps } = action.runs;
  expect(steps.filter(({ run }) => run.includes("${{"))).toEqual([]);
  expect(steps.filter((step) => JSON.stringify(step).includes("api-key"))).toEqual([steps.at(-1)]);
});

test("the page names every input and output", () => {
  const names = [...Object.keys(action.inputs), ...Object.keys(action.outputs)];
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test("every harness is offered, unless it needs an installer other than npm", () => {
  const offered = harnesses.filter(({ installCommand }) =>
    /^(npm|reinstall) /.test(installCommand),
  );
  expect(Object.keys(HARNESSES).sort()).toEqual(offered.map(({ id }) => id).sort());
});

test.each(Object.keys(HARNESSES))("the row of %s agrees with its descriptor", (id) => {
  const harness = harnesses.find((one) => one.id === id);
  const { authProfiles, prerequisites = [], optionsWithoutSandbox } = harness;
  const { nativeProfile, withoutSandbox, preset } = HARNESSES[id];
  const options = nativeProfile ? ["--native-profile", nativeProfile] : [];
  const own = harnesses.find((one) => one.family === harness.family && one.id !== one.family);
  expect([preset, nativeProfile]).toEqual([own?.id, own?.defaults?.native_profile]);
  if (optionsWithoutSandbox) expect([...options, ...withoutSandbox]).toEqual(optionsWithoutSandbox);
  const variables = authProfiles.map(({ id, needs }) => [id, needs?.[0].join()]);
  expect(Object.fromEntries(variables)).toMatchObject(HARNESSES[id].keys);
  const runtimes = prerequisites.map(({ executable }) => executable);
  expect(runtimes).toEqual(HARNESSES[id].needsBun ? ["bun"] : []);
});

test.each([
  ["", []],
  [" a\n\tb  ", ["a", "b"]],
  [`'a "b" \\' "c 'd'"`, ['a "b" \\', "c 'd'"]],
  [`--x='a b'"c"d '' ""`, ["--x=a bcd", "", ""]],
  [String.raw`"a\"b\\c\$d\e" f\ g\'`, ['a"b\\c$d\\e', "f g'"]],
  ["a \\\n b\\\nc", ["a", "bc"]],
  ["$HOME $(a) `b` ~ * ; #c", ["$HOME", "$(a)", "`b`", "~", "*", ";", "#c"]],
  ["a 'b", undefined],
  ['a "b\\"', undefined],
  ["a\\", undefined],
])("%j splits into %j", (text, words) => {
  expect(splitWords(text)).toEqual(words);
});
