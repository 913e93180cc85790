// Every harness's recorded streams, with one value replaced by something that no harness should send.
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { claude } from "../../src/harness/claude/index.ts";
import { harnesses } from "../../src/harness/list.ts";
import { violations } from "../support/published-schemas.ts";
import { emit, fakeRig } from "../support/rigs.ts";
import { claude as records } from "./claude/fake.ts";
import { withReplayer } from "./replayer.ts";

const seed = 20261226;
const MUTATIONS_PER_STREAM = 150;
const DEPTH = 100_000;

/** As JSON text, since some cannot be stringified. No stream holds the digits 4242. */
const BAD_NUMBERS = ["-424242", "4242e304", "424242424242424", "4242.5"];
const HOSTILE = [
  ...['{"toString":1,"valueOf":1,"toJSON":1}', '{"__proto__":{"length":1},"constructor":1}'],
  ...[
    '"__proto__"',
    '"constructor"',
    '"toString"',
    '""',
    '"\\ud800"',
    "null",
    "true",
    "[]",
    "[null]",
  ],
  `${"[".repeat(DEPTH)}${"]".repeat(DEPTH)}`,
  `${'{"a":'.repeat(DEPTH)}1${"}".repeat(DEPTH)}`,
  ...BAD_NUMBERS,
  "4242e999",
];

/** Records that no recording holds. */
const CLAUDE_RARITIES = [
  { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt: 1800000000 } },
  { type: "stream_event", event: { message: { id: "m", usage: { input_tokens: 1 } } } },
  { type: "stream_event", event: { usage: { output_tokens: 1 }, delta: { text: "Hi" } } },
  { type: "system", subtype: "api_retry", attempt: 1, error: "rate_limit", error_status: 429 },
  { type: "result", is_error: true, result: "Slow down.", api_error_status: 429 },
].map((record) => JSON.stringify(record));

/** Our own count, cost, status or date, if it was made from one of those numbers. */
function findBadNumbers({ usage, error }) {
  const { cost = null, status, currency, ...tokens } = usage;
  const { httpStatus = 400, resetsAt = "2", nativeFailure } = error?.details ?? {};
  const limits = [
    nativeFailure?.elapsedSeconds ?? 0,
    ...Object.values(nativeFailure?.limits ?? {}),
  ];
  return [
    ...Object.values(tokens).filter((count) => count > 1e9),
    ...[cost, ...limits].filter((amount) => amount < 0 || amount > 1e9),
    ...[httpStatus].filter((code) => !/^[1-5]\d\d$/.test(String(code))),
    ...[resetsAt].filter((date) => !/^[12]/.test(date)),
  ];
}

function* listPaths(value: unknown, path: string[] = []): Generator<[string[], unknown]> {
  if (path.length > 0) yield [path, value];
  if (typeof value !== "object" || value === null) return;
  for (const [key, member] of Object.entries(value)) yield* listPaths(member, [...path, key]);
}

function mutate(lines: string[], index: number, path: string[], json: string) {
  const record = JSON.parse(lines[index]);
  path.slice(0, -1).reduce((value, key) => value[key], record)[path.at(-1)] = "<hole>";
  const line = JSON.stringify(record).replace('"<hole>"', () => json);
  return lines.with(index, line);
}

function readStream(harness: string, name: string) {
  return readFileSync(join(import.meta.dir, harness, "streams", name), "utf8")
    .replaceAll("run-1.state", "prose.state")
    .replaceAll("run-1", "prose.prompt")
    .trimEnd()
    .split("\n");
}

/** A seeded sample of all mutations, and every bad number in each field that holds a number. */
function chooseMutations(lines: string[]) {
  const places = lines.flatMap((line, index) => {
    const record = JSON.parse(line);
    return [...listPaths(record)].map(([path, value]) => ({
      index,
      path,
      value,
      of: record.type ?? record.method,
    }));
  });
  const fields = [...new Map(places.map((place) => [`${place.of} ${place.path}`, place])).values()];
  const anywhere = fc.tuple(fc.constantFrom(...fields), fc.constantFrom(...HOSTILE));
  return [
    [places.find(({ path }) => /^(type|method)$/.test(path[0])), HOSTILE[0]],
    ...fc.sample(anywhere, { seed, numRuns: MUTATIONS_PER_STREAM }),
    ...fields
      .filter(({ value }) => typeof value === "number")
      .flatMap((place) => BAD_NUMBERS.map((json) => [place, json])),
  ];
}

const STREAMS = harnesses
  .filter(({ id, family, rehearsal }) => rehearsal && id === family)
  .flatMap((harness) =>
    readdirSync(join(import.meta.dir, harness.id, "streams"))
      .filter((name) => !name.includes("daemon"))
      .map((name) => ({ harness, name, lines: readStream(harness.id, name) })),
  )
  .concat({ harness: claude, name: "Claude's rare records", lines: CLAUDE_RARITIES });

test.each(STREAMS)("no mutation of $name spoils the result", async ({ harness, name, lines }) => {
  await withReplayer(
    harness,
    name.includes("no-key") ? "openai/gpt-4.1" : "mock/m1",
    async (play) => {
      // Or the mutations would lie beyond what is read.
      expect((await play(lines)).error?.code ?? "").not.toMatch(/^(PROTOCOL|INTERNAL)_/);
      const faults = [];
      for (const [{ index, path }, json] of chooseMutations(lines)) {
        const result = await play(mutate(lines, index, path, json));
        const crash = result.runnerExitCode === 70 ? [result.error.details.reason] : [];
        const found = [...crash, ...violations(result), ...findBadNumbers(result)];
        faults.push(
          ...found.map((fault) => `line ${index + 1}, ${path} = ${json.slice(0, 20)}: ${fault}`),
        );
      }
      expect(faults).toEqual([]);
    },
  );
});

test("a tool call with endlessly nested input is counted, and logged as far as JSON tools read", async () => {
  const end = emit(records.gets("a"), records.says("Done."), records.result("Done."));
  using rig = fakeRig("claude", emit(records.init), "cat call", end);
  const deep = `${"[".repeat(DEPTH)}${"]".repeat(DEPTH)}`;
  rig.write("call", `${JSON.stringify(records.calls("a")).replace('"ls"', deep)}\n`);
  const { result } = await rig.run(["--native-log", join(rig.root, "log")]);
  expect(result).toMatchObject({ runnerExitCode: 0, tools: { calls: 1 } });
  const [, call] = rig.read("../log").split("\n");
  expect(JSON.stringify(JSON.parse(call))).toMatch(/"command":\[{95}"\[NESTED TOO DEEP\]"/);
});
