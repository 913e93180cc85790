// What the scripts in this directory share.
import { join } from "node:path";
import { messageOf, systemErrorCode } from "../src/contract/errors.ts";
import { shellWords } from "../src/platform/shell-words.ts";

export const ROOT = join(import.meta.dir, "..");

/** Runs a script's work. A failure is one message and exit 1, with no stack. */
export async function script(usage: string, work: () => void | Promise<void>): Promise<void> {
  if (process.argv.includes("--help")) return console.log(usage);
  try {
    await work();
  } catch (error) {
    // The bundler's errors show the code at fault when they are printed whole.
    console.error(error instanceof AggregateError ? error : `error: ${messageOf(error)}`);
    if (error instanceof UsageError || isParseError(error)) console.error(`\n${usage}`);
    process.exitCode = 1;
  }
}

export class UsageError extends Error {}

function isParseError(error: unknown): boolean {
  return systemErrorCode(error)?.startsWith("ERR_PARSE_ARGS") ?? false;
}

/** Runs a program to its end and returns its output. It may ask the terminal for a password. */
export function execute(argv: string[], cwd?: string): string {
  const { success, stdout } = Bun.spawnSync(argv, { cwd, stdio: ["inherit", "pipe", "inherit"] });
  if (!success) throw new Error(`This failed: ${shellWords(argv)}`);
  return stdout.toString();
}

export function prettyJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
