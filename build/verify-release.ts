import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { CHECKSUMS, verifyChecksums } from "./release/checksums.ts";
import { verifySignature } from "./release/signature.ts";
import { script, UsageError } from "./script.ts";

const USAGE = `Usage: bun run release:verify DIR (--public-key FILE | --unsigned)

  --public-key FILE   the minisign key that must have signed the release
  --unsigned          check the checksums only`;

await script(USAGE, () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { "public-key": { type: "string" }, unsigned: { type: "boolean" } },
  });
  const [directory, ...extra] = positionals;
  if (directory === undefined || extra.length > 0) throw new UsageError("Name one directory.");
  if (Object.keys(values).length !== 1) throw new UsageError("Give --public-key or --unsigned.");
  if (!existsSync(join(directory, CHECKSUMS))) throw new Error(`${directory} has no ${CHECKSUMS}.`);

  const publicKey = values["public-key"];
  const signed =
    publicKey === undefined
      ? "No signature was checked."
      : `It is signed as "${verifySignature(directory, publicKey)}".`;
  console.log(`All ${verifyChecksums(directory)} files match ${CHECKSUMS}. ${signed}`);
});
