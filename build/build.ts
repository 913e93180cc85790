import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { buildBinaries } from "./binaries.ts";
import { IMAGE_OPTIONS, resolveProfile } from "./profile.ts";
import { ROOT, script } from "./script.ts";

const USAGE = `Usage: bun run build [options]

  --release                    the release profile
  --require-release-eligible   the same, and the image must be eligible for release
  --test-seams                 prose-test, with the sentinel image and the mock harness
  --dev-endpoint               prose-dev, whose service origin can be changed
  --image-dir DIR              run this image and no other kernel
  --bundle FILE                check that this is the image's bundle
  --checksum FILE              check that this is the checksum of the image's bundle
  --outdir DIR                 default: dist

On Linux x64, prose is compiled to machine code. OPENPROSE_BUILD_NATIVE=0 makes bytecode, which builds sooner.`;

await script(USAGE, async () => {
  const { values } = parseArgs({
    options: {
      release: { type: "boolean" },
      "require-release-eligible": { type: "boolean" },
      "test-seams": { type: "boolean" },
      "dev-endpoint": { type: "boolean" },
      ...IMAGE_OPTIONS,
      outdir: { type: "string", default: join(ROOT, "dist") },
    },
  });
  await buildBinaries(resolveProfile(values, process.env), resolve(values.outdir));
});
