// Every generated file of the manual, and how a directory differs from them.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { renderErrorsPage } from "./errors-page.ts";
import { renderFileSchemas } from "./file-schemas.ts";
import { fillTables } from "./harness-tables.ts";
import { renderJsonSchemas } from "./json-schemas.ts";
import { renderLibraryContract } from "./library-contract.ts";
import { renderOptionsPage } from "./options-page.ts";
import { renderWarningsPage } from "./warnings-page.ts";

/** Texts, by their path from docs/. */
export type Generated = ReadonlyMap<string, string>;

export async function generate(): Promise<Generated> {
  return new Map([
    ["options.md", await renderOptionsPage()],
    ["errors.md", renderErrorsPage()],
    ["warnings.md", renderWarningsPage()],
    ["harnesses.md", fillTables("harnesses.md")],
    ["environment.md", fillTables("environment.md")],
    ...[...renderJsonSchemas(), ...renderFileSchemas()].map(
      ([name, text]) => [`schemas/${name}`, text] as const,
    ),
    ...renderLibraryContract(),
  ]);
}

/** The paths that are missing, out of date, or in schemas/ and no longer generated. */
export function findStalePaths(generated: Generated, docs: string): string[] {
  const schemas = join(docs, "schemas");
  const present = existsSync(schemas) ? readdirSync(schemas).map((name) => `schemas/${name}`) : [];
  return [...new Set([...generated.keys(), ...present])].filter((path) => {
    const file = join(docs, path);
    return !existsSync(file) || readFileSync(file, "utf8") !== generated.get(path);
  });
}
