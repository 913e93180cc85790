// The one way from a TypeScript entry to an executable, for every profile and platform.
import { copyFileSync, renameSync } from "node:fs";
import { resolve } from "node:path";
import type { Embedding } from "../src/kernel/embedded-image.ts";
import { ROOT } from "./script.ts";

/** Each chunk takes time to load, so the bundler folds all that it safely can. */
const FOLD_CHUNKS_BELOW_BYTES = 1_000_000;

/** Code that runs once is done sooner than it is compiled. src/main.ts ends this after the start. */
const JIT_RELUCTANCE = 20;

/** A Bun executable for another platform. */
export interface Runtime {
  target: Bun.Build.CompileTarget;
  executablePath: string;
}

export interface Executable {
  /** Absolute, or relative to the repository. */
  entry: string;
  /** The entries of its worker threads. */
  workers?: string[];
  outfile: string;
  /** The build constants of src/contract/build-constants.d.ts. */
  constants?: Record<string, string | boolean>;
  embedding?: Embedding;
  /** Default: the Bun that runs the build. */
  runtime?: Runtime;
  /** Machine code in place of bytecode, if it is for this machine's platform: Bun compiles it for no other. */
  native?: boolean;
  /** Its entry turns the JIT up once it has started. */
  delaysJit?: boolean;
}

/** A plugin, because the bundler's `files` option lets the checkout's path change the output. */
function embed(embedding: Embedding): Bun.BunPlugin {
  const module = { contents: JSON.stringify(embedding), loader: "json" } as const;
  return {
    name: "embedded image",
    setup: (build) => void build.onLoad({ filter: /\/kernel\/embedded-image\.ts$/ }, () => module),
  };
}

export async function compile(executable: Executable): Promise<void> {
  const { entry, outfile, constants = {}, embedding, runtime, native, delaysJit } = executable;
  const aot = native === true && !runtime;
  // A workspace's .env or bunfig.toml must not steer the program that supervises it.
  const sealed = { autoloadDotenv: false, autoloadBunfig: false };
  // Trimming drops the parts of Bun that the code never calls. Bun's types lack that and `aot`.
  const options = {
    outfile,
    trim: true,
    aot,
    // The source would hold the code that the constants turn off.
    ...(aot && { functionSource: false }),
    jitPolicy: delaysJit ? JIT_RELUCTANCE : 1,
    ...sealed,
    // Harnesses trust the system's store, where a company puts its CA. Bun alone would not.
    execArgv: ["--use-system-ca"],
    ...runtime,
  };
  await Bun.build({
    entrypoints: [entry, ...(executable.workers ?? [])].map((path) => resolve(ROOT, path)),
    root: ROOT,
    compile: options,
    format: "esm",
    splitting: true,
    minChunkSize: FOLD_CHUNKS_BELOW_BYTES,
    bytecode: !aot,
    minify: true,
    plugins: embedding ? [embed(embedding)] : [],
    define: Object.fromEntries(
      Object.entries(constants).map(([name, value]) => [name, JSON.stringify(value)]),
    ),
  });
  // Linux caches a copy in larger pages than the compiler's own file, so each run takes fewer faults.
  copyFileSync(outfile, `${outfile}.copy`);
  renameSync(`${outfile}.copy`, outfile);
}
