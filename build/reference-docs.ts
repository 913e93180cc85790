import { rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { findStalePaths, generate } from "./docs/generated-files.ts";
import { ROOT, script } from "./script.ts";

const USAGE = `Usage: bun run docs

Generates the options, errors, warnings, harness tables and schemas in docs/ from the code, and the
library's table and types in build/npm/.`;

await script(USAGE, async () => {
  parseArgs({ options: {} });
  const docs = join(ROOT, "docs");
  const generated = await generate();
  for (const path of findStalePaths(generated, docs)) {
    const text = generated.get(path);
    if (text === undefined) rmSync(join(docs, path));
    else await Bun.write(join(docs, path), text);
    console.log(`${text === undefined ? "Removed" : "Wrote"} ${join("docs", path)}`);
  }
});
