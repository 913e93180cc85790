import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { harnesses } from "../../src/harness/list.ts";

const families = [...new Set(harnesses.map(({ family }) => family))];

test.each(
  families.flatMap((family) =>
    ["conformance", "endings", "project-work", "enclosed"].map((table) => [family, table]),
  ),
)("test/harness/%s runs the %s cases", (family, table) => {
  const files = readdirSync(join(import.meta.dir, family));
  expect(files.map((name) => name.replace(".slow", ""))).toContain(`${table}.test.ts`);
});
