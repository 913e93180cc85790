import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { LONG_CHARACTERS } from "../../src/platform/long-text.ts";
import { Redactor } from "../../src/platform/redaction.ts";
import { LineSplitter, LineTooLong } from "../../src/process/lines.ts";

function split(chunks) {
  const splitter = new LineSplitter(5);
  const lines = chunks.flatMap((chunk) => splitter.push(Buffer.from(chunk)));
  return [lines.map(({ text }) => text), splitter.end().text];
}

test.each([
  ["empty lines", ["\na\n\n"], ["", "a", ""], ""],
  ["a line in pieces, and a rest", ["a", "b\nc", "d"], ["ab"], "cd"],
  ["a character in pieces", [[0xc3], [0xa9, 0x0a]], ["é"], ""],
  ["other line breaks", ["a\u2028\r\n"], ["a\u2028\r"], ""],
  ["lines at the limit", ["12345\n12345\n12345"], ["12345", "12345"], "12345"],
])("splits %s", (_, chunks, lines, rest) => {
  expect(split(chunks)).toEqual([lines, rest]);
});

test.each([
  ["across chunks", ["123", "456\n"]],
  ["inside a chunk", ["a\n123456\nb\n"]],
  ["before it ends", ["a\n123456"]],
  ["in bytes", ["a\nééé\n"]],
])("a line is too long %s", (_, chunks) => {
  expect(() => split(chunks)).toThrow(LineTooLong);
});

describe("a line of megabytes", () => {
  const SECRET = 'sk-"secret"';
  const FILL = "x".repeat(LONG_CHARACTERS);

  /** What follows each fill arrives `size` bytes at a time. */
  function parse(line: string, size = 1) {
    const splitter = new LineSplitter(Infinity, new Redactor([SECRET]));
    for (const [index, part] of line.split(FILL).entries()) {
      if (index > 0) splitter.push(Buffer.from(FILL));
      const bytes = Buffer.from(part);
      for (let at = 0; at < bytes.length; at += size) splitter.push(bytes.subarray(at, at + size));
    }
    return splitter.end();
  }

  test("has the value that JSON.parse gives, less its secrets, wherever it is cut", () => {
    const bits = ["a", "u", "é", "🦊", "\ufeff", "\\n", "\\\\", '\\"', "\\ud83e\\udd8a", "\\u001b"];
    const source = fc.array(fc.constantFrom(...bits, 'sk-\\"secret\\"')).map((all) => all.join(""));
    const check = (one: string, other: string, size: number) => {
      const long = [one, one, one + other, one].map((end) => `"${FILL}!${end}"`);
      const line = `{"a":${long[0]},"b":["","\\\\",1,${long.slice(1)}]}`;
      const hidden = line.replaceAll('sk-\\"secret\\"', "[REDACTED]");
      const { value, bytes } = parse(line, size);
      return Bun.deepEquals([value, bytes], [JSON.parse(hidden), Buffer.byteLength(line)]);
    };
    const property = fc.property(source, source, fc.integer({ min: 1, max: 9 }), check);
    fc.assert(property, { numRuns: 25, seed: 1, endOnFailure: true });
  });

  test.each([
    ["a bad escape", `{"a":"${FILL}\\q"}`],
    ["a control character", `{"a":"${FILL}\t"}`],
    ["no end", `{"a":"${FILL}more`],
    ["plain text", `${FILL} "quoted"`],
  ])("is no JSON with %s", (_, line) => {
    const { text, value } = parse(line);
    expect([text[0], value]).toEqual([line[0], undefined]);
  });
});
