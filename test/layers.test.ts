// Which folder may import which. docs/architecture.md says what each is for.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { harnesses } from "../src/harness/list.ts";

const SRC = join(import.meta.dir, "../src");
const RUN = ["run", "history", "config", "kernel", "mcp", "meter", "sandbox", "harness", "process"];

/** Every folder may import these. Each of them may import only those before it. */
const LEAVES = ["contract", "platform", "secrets", "workspace"];

/** What a folder may import beside the leaves. */
const ALLOWED: Record<string, string[]> = {
  "main.ts": ["cli", "process", "sandbox"],
  cli: [
    ...RUN,
    "doctor",
    "report",
    "matrix",
    "rehearsal",
    "service",
    "output",
    "harness/prime",
    "harness/mock",
  ],
  api: [],
  matrix: [...RUN, "output", "report"],
  report: ["output", "process"],
  history: ["output", "process"],
  doctor: RUN,
  rehearsal: [...RUN, "wire"],
  meter: ["harness", "wire"],
  sandbox: ["harness", "mcp", "process"],
  run: RUN,
  kernel: ["config"],
  mcp: ["config", "harness", "process"],
  harness: ["process"],
  "harness/rpc": ["harness"],
  "harness/acp": ["harness"],
  // It reads a provider's usage and errors as prose does, so that the two agree.
  "agents-sdk": ["harness", "wire", "process", "@openai/agents", "openai"],
  ...Object.fromEntries(
    ["service", "output", "config", "process", "wire", ...LEAVES].map((name) => [name, []]),
  ),
};
const FAMILIES = [...new Set([...harnesses.map(({ family }) => family), "mock"])];
for (const family of FAMILIES)
  ALLOWED[`harness/${family}`] = ["harness", "harness/rpc", "harness/acp", "process"];

/** Rooms of harness/ that every harness shares. */
const SHARED = /^harness\/(auth\/|install\/|reading\/|[^/]+$)/;

function findLayer(path: string) {
  if (/^@?openai\b/.test(path)) return path;
  return path.split("/", path.startsWith("harness/") && !SHARED.test(path) ? 2 : 1).join("/");
}

function mayImport(file: string, target: string) {
  const [from, to] = [findLayer(file), findLayer(target)];
  if (file === "harness/list.ts" && target.endsWith("/index.ts")) return true;
  // Node loads the library unbuilt, so it gets contract/ as generated JavaScript, and nothing else.
  if (from === "api") return to === "api" || target === "../build/npm/contract.mjs";
  const leaves = LEAVES.includes(from) ? LEAVES.slice(0, LEAVES.indexOf(from)) : LEAVES;
  return [from, ...leaves, ...(ALLOWED[from] ?? [])].includes(to);
}

/** Imports of types and `import()` count too. Of packages, only OpenAI's are confined. */
const imports = new Map(
  [...new Bun.Glob("**/*.{ts,mjs}").scanSync(SRC)].map((file) => {
    const found = readFileSync(join(SRC, file), "utf8").matchAll(
      /(?:from |import[ (])\s*"(\.[^"]*|@?openai[^"]*)"/g,
    );
    return [
      file,
      [...found]
        .map(([, path]) => (path[0] === "." ? join(dirname(file), path) : path))
        // The library's files take their types from index.d.mts, by the name of index.mjs.
        .filter((path) => path !== "api/index.mjs"),
    ];
  }),
);

test("every folder is listed", () => {
  expect([...new Set([...imports.keys()].map(findLayer))].sort()).toEqual(
    Object.keys(ALLOWED).sort(),
  );
});

test("every import is allowed", () => {
  const edges = [...imports].flatMap(([file, targets]) => targets.map((target) => [file, target]));
  expect(edges.filter(([file, target]) => !mayImport(file, target))).toEqual([]);
  expect(mayImport("harness/codex/adapter.ts", "harness/claude/access.ts")).toBe(false);
  expect(mayImport("run/run.ts", "harness/claude/access.ts")).toBe(false);
});

/** The only files of these folders that the rest of `src/` imports. */
const DOORS: Record<string, string[]> = {
  // A plan needs only the first, and a run loads the second if it is metered.
  meter: ["planning.ts", "route.ts"],
  // The second is the entry of the process inside the sandbox.
  sandbox: ["index.ts", "bridge-main.ts"],
};

test.each(Object.entries(DOORS))("%s/ is imported only through %j", (folder, doors) => {
  const used = [...imports]
    .flatMap(([file, targets]) => (findLayer(file) === folder ? [] : targets))
    .filter((target) => findLayer(target) === folder);
  expect([...new Set(used)].sort()).toEqual(doors.map((door) => join(folder, door)).sort());
});

test("no file imports itself, by any path", () => {
  const cleared = new Set<string>();
  const visit = (file: string, trail: string[]) => {
    if (trail.includes(file))
      throw new Error([...trail.slice(trail.indexOf(file)), file].join(" > "));
    if (!cleared.has(file))
      for (const next of imports.get(file) ?? []) visit(next, [...trail, file]);
    cleared.add(file);
  };
  expect(() => [...imports.keys()].map((file) => visit(file, []))).not.toThrow();
});
