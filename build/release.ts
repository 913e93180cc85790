import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { IMAGE_OPTIONS } from "./profile.ts";
import { writeChecksums } from "./release/checksums.ts";
import { BUILD_RECORD, compilePlatforms, readBuildRecord } from "./release/compile-platforms.ts";
import { replaceDirectory } from "./release/output-directory.ts";
import { packagePlatforms, RELEASE_MANIFEST } from "./release/package-platforms.ts";
import { PLATFORMS, selectPlatforms } from "./release/platforms.ts";
import { requireMinisign, sign } from "./release/signature.ts";
import { ROOT, script, UsageError } from "./script.ts";

const USAGE = `Usage: bun run release (--sign-key FILE | --unsigned | --compile-only) [options]

  --sign-key FILE      sign with this minisign secret key
  --unsigned           make no signature
  --compile-only       stop at the executables, in dist/binaries, so that they can be codesigned
  --binaries DIR       compile nothing: package what --compile-only made
  --target P           one platform instead of all; may be repeated
  --image-dir DIR      a fixed image, with --bundle and --checksum as for a build
  --download-url URL   where the files will be published, for install.sh
  --outdir DIR         default: dist/release`;

const OPTIONS = {
  "sign-key": { type: "string" },
  unsigned: { type: "boolean" },
  "compile-only": { type: "boolean" },
  binaries: { type: "string" },
  target: { type: "string", multiple: true },
  ...IMAGE_OPTIONS,
  "download-url": { type: "string" },
  outdir: { type: "string" },
} as const;

/** By option, the other options that would have no effect beside it. */
const CONFLICTS = {
  "sign-key": ["unsigned"],
  "compile-only": ["sign-key", "unsigned", "binaries", "download-url"],
  binaries: ["target", ...Object.keys(IMAGE_OPTIONS)],
};

function checkCombination(given: readonly string[]): void {
  if (!["sign-key", "unsigned", "compile-only"].some((name) => given.includes(name))) {
    throw new UsageError("Give --sign-key FILE, or --unsigned for a release with no signature.");
  }
  for (const [name, others] of Object.entries(CONFLICTS)) {
    const other = given.includes(name) && others.find((candidate) => given.includes(candidate));
    if (other) throw new UsageError(`--${name} and --${other} do not go together.`);
  }
}

await script(USAGE, async () => {
  const { values } = parseArgs({ options: OPTIONS });
  checkCombination(Object.keys(values));
  const { "sign-key": secretKey, "compile-only": compileOnly } = values;
  const platforms = values.target ? selectPlatforms(values.target) : PLATFORMS;
  const outdir = resolve(values.outdir ?? join(ROOT, "dist", compileOnly ? "binaries" : "release"));
  if (secretKey !== undefined) requireMinisign(secretKey);

  const compile = (directory: string): Promise<void> =>
    compilePlatforms(platforms, values, directory);
  const release = async (directory: string, scratch: string): Promise<void> => {
    const binaries = values.binaries ?? scratch;
    if (binaries === scratch) await compile(scratch);
    packagePlatforms(binaries, directory, values["download-url"]);
    writeChecksums(directory);
    if (secretKey !== undefined) sign(directory, secretKey, readBuildRecord(binaries).version);
  };
  if (compileOnly) await replaceDirectory(outdir, BUILD_RECORD, compile);
  else await replaceDirectory(outdir, RELEASE_MANIFEST, release);
  console.log(outdir);
});
