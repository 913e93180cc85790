import { expect, test } from "bun:test";
import { alignColumns, escapeControls } from "../../src/output/text.ts";

test.each([
  ["an escape sequence", "\x1b[2J\x9b", "\\u001b[2J\\u009b"],
  ["a return that overwrites the line", "no\ryes", "no\\u000dyes"],
  ["a change of direction", "a\u202eb", "a\\u202eb"],
  ["nothing in tabs, line ends and letters", "é\t🙂\r\n\n", "é\t🙂\r\n\n"],
])("escapeControls text escapes %s", (_, text, shown) => {
  expect(escapeControls(text)).toBe(shown);
});

test("columns align by width on the screen, with no trailing space", () => {
  const rows = [["漢字", "x"], ["a", "y"], ["b"]];
  expect(alignColumns(rows)).toEqual(["漢字  x", "a     y", "b"]);
});
