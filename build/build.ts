// Usage: bun build/build.ts [--dev-endpoint]
import { existsSync } from "node:fs";
import { join } from "node:path";
import { version } from "../package.json";
import { compile, ROOT } from "./compile.ts";

const devEndpoint = process.argv.includes("--dev-endpoint");
const constants = {
  OPENPROSE_BUILD_VERSION: version,
  OPENPROSE_BUILD_COMMIT: "development",
  OPENPROSE_BUILD_PROFILE: "development",
  OPENPROSE_TEST_SEAMS: false,
  PROSE_DEV_BUILD: devEndpoint,
};

const outfile = join(ROOT, "dist", devEndpoint ? "prose-dev" : "prose");
await compile({ entry: "src/main.ts", outfile, constants });

const agentsSdk = "src/agents-sdk/main.ts";
if (!devEndpoint && existsSync(join(ROOT, agentsSdk))) {
  await compile({ entry: agentsSdk, outfile: join(ROOT, "dist", "prose-agents-sdk"), constants });
}
