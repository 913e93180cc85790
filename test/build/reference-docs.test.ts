import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { findStalePaths, generate } from "../../build/docs/generated-files.ts";
import { ROOT } from "../../build/script.ts";
import { listBlocks } from "../support/pages.ts";
import { Scratch } from "../support/scratch.ts";

const DOCS = join(ROOT, "docs");
const generated = await generate();

test("the generated files in docs/ are current; if not, run `bun run docs`", () => {
  expect(findStalePaths(generated, DOCS)).toEqual([]);
});

test("an edited, a missing and a leftover file are each stale", () => {
  using box = new Scratch();
  for (const [path, text] of generated) box.write(path, text);
  box.write("errors.md", `${box.read("errors.md")}\n`);
  rmSync(join(box.workspace, "schemas/runner-result.json"));
  box.write("schemas/retired.json", "{}");
  box.write("written-by-hand.md", "");
  expect(findStalePaths(generated, box.workspace)).toEqual([
    "errors.md",
    "schemas/runner-result.json",
    "schemas/retired.json",
  ]);
});

test("no schema of an output forbids the fields that a later release adds", () => {
  const closed = [...generated].filter(
    ([path, text]) => !path.endsWith("-file.json") && /Properties": false/.test(text),
  );
  expect(closed.map(([path]) => path)).toEqual([]);
});

test("the error that docs/errors.md shows is the one that prose prints", async () => {
  using box = new Scratch();
  const mistake = ["--on-denial", "ignore", "run", "task.md"];
  const page = generated.get("errors.md");
  const block = (language: string) => listBlocks(page, language)[0];
  expect((await box.prose(mistake)).stderr).toBe(block("text"));
  const { json } = await box.prose(["--output", "json", ...mistake]);
  expect(json).toEqual(JSON.parse(block("json")));
});
