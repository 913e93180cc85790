import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { harnesses } from "../../src/harness/list.ts";

test.each([...new Set(harnesses.map(({ family }) => family))])(
  "test/harness/%s runs the conformance cases",
  (family) => {
    const files = readdirSync(join(import.meta.dir, family));
    expect(files).toContainEqual(expect.stringMatching(/^conformance(\.slow)?\.test\.ts$/));
  },
);
