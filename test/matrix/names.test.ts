import { expect, test } from "bun:test";
import { toAttemptPath } from "../../src/matrix/names.ts";

const pathOf = (cell: string) => toAttemptPath({ case: "c", cell, attempt: 2 });

test.each([
  ["gpt-5.1", /^attempts\/c\/gpt-5\.1\/2$/],
  ["openai/gpt-5", /^attempts\/c\/openai_gpt_5\+\w{8}\/2$/],
  ["..", /^attempts\/c\/_\+\w{8}\/2$/],
])("the cell %s gets one directory", (cell, path) => {
  expect(pathOf(cell)).toMatch(path);
});

test("names that look alike once they are made safe get different directories", () => {
  expect(new Set(["a/b", "a b", "a_b"].map(pathOf)).size).toBe(3);
});
