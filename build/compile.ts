// The one way from a TypeScript entry to an executable, for every profile and platform.
import { join, resolve } from "node:path";
import type { Embedding } from "../src/kernel/image/embedding.ts";
import { ROOT } from "./script.ts";

export { ROOT };

/** A Bun executable for another platform. */
export interface Runtime {
  target: Bun.Build.CompileTarget;
  executablePath: string;
}

export interface Executable {
  /** Absolute, or relative to the repository. */
  entry: string;
  outfile: string;
  /** The build constants of src/contract/build-constants.d.ts. */
  constants?: Record<string, string | boolean>;
  embedding?: Embedding;
  /** Default: the Bun that runs the build. */
  runtime?: Runtime;
}

const EMBEDDED_IMAGE_MODULE = join(ROOT, "src/kernel/embedded-image.ts");

export async function compile(executable: Executable): Promise<void> {
  const { entry, outfile, constants = {}, embedding, runtime } = executable;
  // A workspace's .env or bunfig.toml must not steer the program that supervises it.
  const options = { outfile, autoloadDotenv: false, autoloadBunfig: false, ...runtime };
  await Bun.build({
    entrypoints: [resolve(ROOT, entry)],
    root: ROOT,
    compile: options,
    format: "esm",
    splitting: true,
    bytecode: true,
    minify: true,
    files: embedding && { [EMBEDDED_IMAGE_MODULE]: `export default ${JSON.stringify(embedding)}` },
    define: Object.fromEntries(
      Object.entries(constants).map(([name, value]) => [name, JSON.stringify(value)]),
    ),
  });
}
