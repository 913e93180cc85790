import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

/**
 * Lets `fill` write a new directory, which then takes the place of `path`. A failure leaves the old
 * one. A directory is replaced only if it is empty or holds `ownFile`, as an earlier output does.
 */
export async function replaceDirectory(
  path: string,
  ownFile: string,
  fill: (directory: string, scratch: string) => Promise<void>,
): Promise<void> {
  if (existsSync(path) && readdirSync(path).length > 0 && !existsSync(join(path, ownFile))) {
    throw new Error(`${path} holds files that this script did not make. Name another --outdir.`);
  }
  mkdirSync(dirname(path), { recursive: true });
  const scratch = mkdtempSync(`${path}.partial-`);
  try {
    const draft = join(scratch, "output");
    mkdirSync(draft);
    await fill(draft, scratch);
    rmSync(path, { recursive: true, force: true });
    renameSync(draft, path);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
