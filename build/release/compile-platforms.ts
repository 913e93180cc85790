// The first half of a release: a directory of executables for each platform, and a record of them.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { readStored } from "../../src/platform/private-files.ts";
import { buildBinaries } from "../binaries.ts";
import { type BuildOptions, resolveProfile } from "../profile.ts";
import { execute, prettyJson, ROOT } from "../script.ts";
import { BUN_VERSION } from "./lock-file.ts";
import { type Platform, prepareRuntime } from "./platforms.ts";

export const BUILD_RECORD = "build.json";
const RECORD_FORMAT = "openprose.release-build/1";

const recordSchema = z.object({
  schema: z.literal(RECORD_FORMAT),
  version: z.string(),
  commit: z.string(),
  bunVersion: z.string(),
  image: z.object({ version: z.string(), sha256: z.string(), fixed: z.boolean() }),
  platforms: z.array(z.string()),
});

export type BuildRecord = z.infer<typeof recordSchema>;

function readCheckedOutCommit(): string | undefined {
  if (!existsSync(join(ROOT, ".git"))) return undefined;
  const commit = execute(["git", "rev-parse", "HEAD"], ROOT).trim();
  const changes = execute(["git", "status", "--porcelain", "--untracked-files=no"], ROOT);
  return changes ? `${commit}-dirty` : commit;
}

/** The bundler's output depends on the working directory, so a release always uses the same. */
function enterRoot(): Disposable {
  const before = process.cwd();
  process.chdir(ROOT);
  return { [Symbol.dispose]: () => process.chdir(before) };
}

export async function compilePlatforms(
  platforms: readonly Platform[],
  { "image-dir": imageDirectory, bundle, checksum }: BuildOptions,
  directory: string,
): Promise<void> {
  const profile = resolveProfile(
    { "require-release-eligible": true, "image-dir": imageDirectory, bundle, checksum },
    {
      ...process.env,
      OPENPROSE_BUILD_COMMIT: process.env.OPENPROSE_BUILD_COMMIT ?? readCheckedOutCommit(),
    },
  );
  using _ = enterRoot();
  for (const platform of platforms) {
    console.error(`Compiling ${platform.id}`);
    const scratch = mkdtempSync(join(directory, "runtime-"));
    await buildBinaries(profile, join(directory, platform.id), prepareRuntime(platform, scratch));
    rmSync(scratch, { recursive: true });
  }
  const { version, sha256 } = profile.embedding.kernel.image;
  const record: BuildRecord = {
    schema: RECORD_FORMAT,
    version: profile.version,
    commit: profile.commit,
    bunVersion: BUN_VERSION,
    image: { version, sha256, fixed: profile.fixedImage },
    platforms: platforms.map(({ id }) => id),
  };
  writeFileSync(join(directory, BUILD_RECORD), prettyJson(record));
}

export function readBuildRecord(directory: string): BuildRecord {
  const record = readStored(join(directory, BUILD_RECORD), recordSchema);
  if (record) return record;
  throw new Error(`${directory} has no valid ${BUILD_RECORD}. Make it with --compile-only.`);
}
