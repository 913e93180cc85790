// @ts-check
// Finds the package's own executable. An npm install compiles it on first use, as its command does.
import { execFile } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { createError } from "./error.mjs";

/** Where a release's archive, an npm install and a built checkout have it. */
const PLACES = ["prose", "dist/npm/prose", "dist/prose"];
const ADVICE = "Install the package again, or name a prose with the option executable.";

/** @type {(path: string) => string} */
const inPackage = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** `promisify` would load node:util, which costs Bun 3 ms. @returns {Promise<string>} */
function compile() {
  return new Promise((resolve, reject) =>
    execFile(process.execPath, [inPackage("build/npm/first-run.mjs")], (error, path, complaint) =>
      error ? reject(new Error(complaint.trim() || error.message)) : resolve(path.trimEnd()),
    ),
  );
}

/** @returns {Promise<string>} */
async function locate() {
  // In a bundle, these places would be somebody else's files.
  if (!existsSync(inPackage("build/npm/contract.mjs")))
    throw new Error("The library has been bundled, and cannot find its executable.");
  const built = PLACES.map(inPackage).find((path) => existsSync(path) && statSync(path).isFile());
  return built ?? compile();
}

/** @type {Promise<string> | undefined} */
let found;

/** @returns {Promise<string>} */
export function findExecutable() {
  found ??= locate().catch((error) => {
    found = undefined;
    throw createError("HOST_FAILED", error.message, ADVICE);
  });
  return found;
}
