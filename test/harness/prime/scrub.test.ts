import { expect, test } from "bun:test";
import { readdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { MAX_BYTES, MAX_DEPTH, MAX_ENTRIES, scrub } from "../../../src/harness/prime/scrub.ts";
import { Scratch } from "../../support/scratch.ts";

test("removes all but the spared entry, and follows no symlink", () => {
  using box = new Scratch();
  const outside = box.write(join(box.home, "file"), "kept");
  for (const path of ["spared", "a/spared", `${"d/".repeat(MAX_DEPTH - 1)}f`]) box.write(path, "x");
  symlinkSync(box.home, join(box.workspace, "a/link"));
  scrub(box.workspace, "spared");
  expect([readdirSync(box.workspace), box.read(outside)]).toEqual([["spared"], "kept"]);
});

test("does not enter a root that has become a symlink", () => {
  using box = new Scratch();
  box.write("file", "kept");
  symlinkSync(box.workspace, join(box.home, "link"));
  expect(() => scrub(join(box.home, "link"), "spared")).toThrow("no longer a directory");
  expect(box.read("file")).toBe("kept");
});

test.each<[string, (box: Scratch) => unknown]>([
  ["entries", (box) => Array.from({ length: MAX_ENTRIES + 1 }, (_, n) => box.write(`${n}`, ""))],
  ["bytes", (box) => truncateSync(box.write("large", ""), MAX_BYTES + 1)],
  ["levels", (box) => box.write(`${"d/".repeat(MAX_DEPTH)}f`, "")],
])("stops at its bound on %s", (bound, fill) => {
  using box = new Scratch();
  fill(box);
  expect(() => scrub(box.workspace, "spared")).toThrow(bound);
});
