// Keeps the binaries in dist/ as new as their sources, so that no test runs a stale one.
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../script.ts";

const DIST = join(ROOT, "dist");
const SOURCES = ["{src,build}/**", "package*.json", "tsconfig.json"];

const BUILDS: Readonly<Record<string, { options: string[]; outputs: string[] }>> = {
  prose: { options: [], outputs: ["prose", "prose-agents-sdk"] },
  "prose-dev": { options: ["--dev-endpoint"], outputs: ["prose-dev"] },
  "prose-test": { options: ["--test-seams"], outputs: ["prose-test"] },
};

/** The runner sets it once it has built, so that an edit cannot swap a binary under a test. */
export const BUILT_VARIABLE = "PROSE_TESTS_BUILT";

function hashSources(): string {
  const hasher = new Bun.CryptoHasher("sha256").update(Bun.revision);
  for (const file of SOURCES.flatMap((glob) => [...new Bun.Glob(glob).scanSync(ROOT)]).sort()) {
    hasher.update(`\0${file}\0`).update(readFileSync(join(ROOT, file)));
  }
  return hasher.digest("hex");
}

/** The path of this binary, which is built first unless it is up to date. */
export function ensureBuilt(name: string): string {
  const [build, binary, stamp] = [BUILDS[name], join(DIST, name), join(DIST, `.${name}.stamp`)];
  if (!build) throw new Error(`No build makes ${name}.`);
  if (process.env[BUILT_VARIABLE]?.split(",").includes(name)) return binary;

  const { PATH, TMPDIR, OPENPROSE_BUILD_NATIVE } = process.env;
  const sources = [hashSources(), OPENPROSE_BUILD_NATIVE];
  // The outputs count too, since a build with other options may have replaced them.
  const readTime = (output: string): number | undefined =>
    statSync(join(DIST, output), { throwIfNoEntry: false })?.mtimeMs;
  const describeState = (): string => [sources, ...build.outputs.map(readTime)].join();
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === describeState()) return binary;

  const argv = [process.execPath, "build/build.ts", ...build.options];
  // Any other OPENPROSE_ variable of the caller would change what the tests expect.
  const env = { PATH, TMPDIR, OPENPROSE_BUILD_NATIVE };
  const { success } = Bun.spawnSync(argv, { cwd: ROOT, env, stderr: "inherit" });
  if (!success) throw new Error(`The build of ${name} failed.`);
  writeFileSync(stamp, describeState());
  return binary;
}
