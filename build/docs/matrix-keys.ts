// Learns the keys of a matrix file, and the kind of each, by watching its parser read a sample.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { settingsTable } from "../../src/cli/options.ts";
import { readMatrix } from "../../src/matrix/suite/matrix-file.ts";
import { Section, type ValueKind } from "../../src/matrix/suite/section.ts";

/** It must lead the parser to ask for every key. Each table has one key that no other has. */
const SAMPLE = `[defaults]
workspace = "."
[[cell]]
name = "a"
models = ["m"]
[[case]]
each = "*.toml"
argv = ["a"]
setup = ["a"]
check = ["a"]
`;

export interface MatrixKeys {
  /** The keys that each table allows. */
  allowed: Record<"top" | "defaults" | "cell" | "case", readonly string[]>;
  /** Of the keys that are no settings. */
  kinds: ReadonlyMap<string, ValueKind<unknown>>;
}

export function learnMatrixKeys(): MatrixKeys {
  const { allowOnly, readOptional } = Section.prototype;
  const tables = new Map<Section, readonly string[]>();
  const kinds = new Map<string, ValueKind<unknown>>();
  const directory = mkdtempSync(join(tmpdir(), "prose-schema-"));
  try {
    Section.prototype.allowOnly = function (known): void {
      tables.set(this, known);
    };
    Section.prototype.readOptional = function <Value>(key: string, kind: ValueKind<Value>) {
      kinds.set(key, kind);
      return (readOptional<Value>).call(this, key, kind);
    };
    writeFileSync(join(directory, "sample.toml"), SAMPLE);
    readMatrix(join(directory, "sample.toml"), settingsTable, directory);
  } finally {
    Object.assign(Section.prototype, { allowOnly, readOptional });
    rmSync(directory, { recursive: true });
  }
  const beside = (key: string): readonly string[] =>
    [...tables].find(([section]) => section.has(key))?.[1] ?? [];
  return {
    allowed: {
      top: beside("cell"),
      defaults: beside("workspace"),
      cell: beside("models"),
      case: beside("each"),
    },
    kinds,
  };
}
