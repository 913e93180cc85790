import { describe, expect, test } from "bun:test";
import * as kinds from "../../src/contract/setting-kinds.ts";

describe.each([
  ["boolean", kinds.boolean, { true: true, 0: false }, ["TRUE", "yes", ""]],
  ["integer", kinds.integer(0, 9), { 0: 0, 9: 9 }, ["10", "-1", "1.0", "1e0", " 1"]],
  ["count", kinds.count, { 1: 1 }, ["0", "9007199254740992"]],
  ["dollars", kinds.dollars, { "2.50": 2.5, ".5": 0.5 }, ["0", "$2", "1e3", "2."]],
  ["duration", kinds.duration, { "1ms": "1ms", "24h": "24h" }, ["90", "0s", "1.5s", "1441m"]],
  ["word", kinds.word("W"), { "a-b c": "a-b c" }, ["", "-a", "a\nb"]],
  [
    "httpUrl",
    kinds.httpUrl,
    { "http://h:1/v1": "http://h:1/v1" },
    ["h:1", "ftp://h", "http://user@h", "http://h#a"],
  ],
])("%s", (_, kind, accepted, refused) => {
  test.each(Object.entries(accepted))("reads %j as %j", (text, value) => {
    expect(kind.schema().parse(text)).toBe(value);
  });

  test.each(refused)("refuses %j", (text) => {
    expect(kind.schema().safeParse(text).success).toBe(false);
  });
});
