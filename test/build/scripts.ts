import { join } from "node:path";
import { ROOT } from "../../build/script.ts";
import type { Scratch } from "../support/scratch.ts";

export const ECHO = join(ROOT, "build/images/echo-v0");
export const SENTINEL = join(ROOT, "build/images/sentinel-v1");

/** Runs a script of build/ in the scratch machine's workspace. */
export function runScript(box: Scratch, name: string, args: string[], env = {}, root = ROOT) {
  return box.prose([join(root, "build", `${name}.ts`), ...args], { binary: process.execPath, env });
}
