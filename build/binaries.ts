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
  const { embedding, native } = profile;
  const name = profile.testSeams ? "prose-test" : profile.devEndpoint ? "prose-dev" : "prose";
  const shared = { constants, embedding, runtime };
  const runner = compile({
    ...shared,
    entry: "src/main.ts",
    workers: ["src/run/gates/answer-worker.ts"],
    outfile: join(directory, name),
    native,
    delaysJit: true,
  });
  const outfile = join(directory, "prose-agents-sdk");
  const harness =
    name === "prose" && compile({ ...shared, entry: "src/agents-sdk/main.ts", outfile });
  await Promise.all([runner, harness]);
}
