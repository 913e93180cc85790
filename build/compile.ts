import { join } from "node:path";

export const ROOT = join(import.meta.dir, "..");

export interface Executable {
  /** Relative to the repository. */
  entry: string;
  outfile: string;
  /** The build constants of src/contract/build-constants.d.ts. */
  constants: Record<string, string | boolean>;
}

export async function compile({ entry, outfile, constants }: Executable): Promise<void> {
  await Bun.build({
    entrypoints: [join(ROOT, entry)],
    root: ROOT,
    // A workspace's .env or bunfig.toml must not steer the program that supervises it.
    compile: { outfile, autoloadDotenv: false, autoloadBunfig: false },
    format: "esm",
    splitting: true,
    bytecode: true,
    minify: true,
    define: Object.fromEntries(
      Object.entries(constants).map(([name, value]) => [name, JSON.stringify(value)]),
    ),
  });
}
