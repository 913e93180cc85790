// Compiles the npm package's sources once, and prints the path of the executable. This happens on
// first use because npm may skip install scripts. Plain Node, because it is what finds Bun.
// With `--bytecode` it makes no machine code, which takes longer to compile than a few runs save.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { hostRuntimePackage, takesMachineCode } from "./host.mjs";

const root = fileURLToPath(new URL("../..", import.meta.url));
const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"];

function succeeds(action) {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

function findBun() {
  const { resolve } = createRequire(import.meta.url);
  // In a checkout, the bun package has moved the executable to itself.
  const candidates = [`${hostRuntimePackage()}/bin/bun`, "bun/bin/bun.exe"];
  const found = candidates.find((candidate) => succeeds(() => resolve(candidate)));
  if (found) return resolve(found);
  throw new Error(`${hostRuntimePackage()} is missing. Install again with --include=optional.`);
}

function sourceDigest() {
  const below = (name) =>
    fs.readdirSync(join(root, name), { recursive: true }).map((path) => join(name, path));
  const hash = createHash("sha256").update(hostRuntimePackage());
  for (const path of ["package.json", "tsconfig.json", ...below("src"), ...below("build")].sort()) {
    if (!fs.statSync(join(root, path)).isFile()) continue;
    hash.update(`${path}\0`).update(fs.readFileSync(join(root, path)));
  }
  return hash.digest("hex").slice(0, 16);
}

/** Inside the package, which an upgrade replaces whole, unless that is read-only or a checkout. */
function destination() {
  const writable = succeeds(() => fs.accessSync(root, fs.constants.W_OK));
  if (writable && !fs.existsSync(join(root, ".git"))) return join(root, "dist/npm");
  const { XDG_CACHE_HOME = "" } = process.env;
  const usual = process.platform === "darwin" ? "Library/Caches" : ".cache";
  const cache = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), usual);
  return join(cache, "openprose/npm", sourceDigest());
}

/** Neither the workspace's bunfig.toml nor the caller's variables may steer the build. */
function build(draft, isNative) {
  const args = [join(root, "build/build.ts"), "--release", "--outdir", draft];
  const env = { OPENPROSE_BUILD_COMMIT: "npm", OPENPROSE_BUILD_NATIVE: isNative ? "1" : "0" };
  const stdio = isNative ? "ignore" : ["ignore", 2, 2];
  const { status, signal, error } = spawnSync(findBun(), args, { cwd: draft, env, stdio });
  if (status === 0) return;
  // Machine code takes more memory, and a type check of whichever libraries npm has chosen.
  if (isNative && !INTERRUPTS.includes(signal)) return build(draft, false);
  throw error ?? new Error("Bun failed.");
}

function compileInto(directory) {
  if (!succeeds(() => fs.mkdirSync(dirname(directory), { recursive: true }))) {
    throw new Error(`${directory} cannot be made. Set XDG_CACHE_HOME to a writable directory.`);
  }
  const draft = fs.mkdtempSync(`${directory}.partial-`);
  try {
    if (process.stderr.isTTY) console.error("Compiling prose for this machine, once.");
    build(draft, takesMachineCode() && !process.argv.includes("--bytecode"));
    // Whoever runs prose next may be another user.
    for (const name of [".", ...fs.readdirSync(draft)]) fs.chmodSync(join(draft, name), 0o755);
    fs.renameSync(draft, directory);
  } catch (error) {
    // Two first runs at once both compile, and one rename wins.
    if (!fs.existsSync(join(directory, "prose"))) throw error;
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}

// An interrupt ends the compiler too. Outliving it lets us remove its draft.
for (const signal of INTERRUPTS) process.on(signal, () => {});

try {
  const directory = destination();
  if (!fs.existsSync(join(directory, "prose"))) compileInto(directory);
  console.log(join(directory, "prose"));
} catch (error) {
  console.error(`prose could not be compiled for this machine: ${error.message}`);
  process.exitCode = 1;
}
