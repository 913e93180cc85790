import { join } from "node:path";
import { compile, type Runtime } from "./compile.ts";
import type { Profile } from "./profile.ts";

/** Compiles the executables of a profile into a directory. */
export async function buildBinaries(
  profile: Profile,
  directory: string,
  runtime?: Runtime,
): Promise<void> {
  const constants = {
    OPENPROSE_BUILD_VERSION: profile.version,
    OPENPROSE_BUILD_COMMIT: profile.commit,
    OPENPROSE_BUILD_PROFILE: profile.release ? "release" : "development",
    OPENPROSE_TEST_SEAMS: profile.testSeams,
    OPENPROSE_FIXED_IMAGE: profile.fixedImage,
    PROSE_DEV_BUILD: profile.devEndpoint,
  };
  const build = (entry: string, name: string): Promise<void> => {
    const outfile = join(directory, name);
    return compile({ entry, outfile, constants, embedding: profile.embedding, runtime });
  };
  if (profile.testSeams) return build("src/main.ts", "prose-test");
  if (profile.devEndpoint) return build("src/main.ts", "prose-dev");
  await build("src/main.ts", "prose");
  await build("src/agents-sdk/main.ts", "prose-agents-sdk");
}
