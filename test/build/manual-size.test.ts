import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../build/script.ts";

const read = (page: string) => readFileSync(join(ROOT, page), "utf8");

test("the manual has under 24,000 words, as wc counts them", () => {
  const pages = ["README.md", ...new Bun.Glob("docs/**/*.md").scanSync(ROOT)];
  expect(pages.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThan(24_000);
});

test("the README has at most 130 lines", () => {
  expect(read("README.md").trimEnd().split("\n").length).toBeLessThanOrEqual(130);
});
