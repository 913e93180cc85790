// Programs that use the library, as a user would write them.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../build/script.ts";
import type { RunOptions, Scratch } from "../support/scratch.ts";

/** What `npm install DIRECTORY` does, for the programs of this scratch machine. */
export function linkPackage(box: Scratch, directory = ROOT) {
  mkdirSync(join(box.root, "node_modules/@openprose"), { recursive: true });
  symlinkSync(directory, join(box.root, "node_modules/@openprose/prose"));
}

/** Starts a program with this body, which prints what the body returns. */
export function startHost(box: Scratch, runtime: string, body: string, options: RunOptions = {}) {
  const program = box.write(
    "../host.mjs",
    `import * as fs from "node:fs";
import { ProseError, run, stream } from "@openprose/prose";
const TASK = ["run", "task.md"];
const failure = (promise) => promise.then(() => "no error", (error) => ({ ...error, message: error.message, isOurs: error instanceof ProseError }));
console.log(JSON.stringify(await (async () => { ${body} })()));`,
  );
  const binary = runtime === "bun" ? process.execPath : Bun.which(runtime);
  return box.start([program], { ...options, binary });
}

export async function runHost(...args: Parameters<typeof startHost>) {
  const { exitCode, stderr, stdout } = await startHost(...args).finished;
  if (exitCode !== 0 || stderr) throw new Error(`The host exited with ${exitCode}: ${stderr}`);
  return JSON.parse(stdout);
}
