// `bun run image`: makes, seals, bundles and verifies images.
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { parseArgs } from "node:util";
import { encodeBundle, formatChecksum } from "./image/bundle.ts";
import { type Evidence, readCheckedImage } from "./image/check.ts";
import { readUnverifiedImage, writeImageFiles } from "./image/directory.ts";
import { sealManifest } from "./image/image.ts";
import { MANIFEST_PATH } from "./image/manifest.ts";
import { packKernel } from "./image/pack.ts";
import { prettyJson, script, UsageError } from "./script.ts";

const USAGE = `Usage: bun run image COMMAND

  pack KERNEL.md DIR [--image-version V] [--release-eligible]   make an image of a kernel
  seal DIR                                    update the manifest's digests after an edit
  bundle DIR FILE                             write the bundle FILE and FILE.sha256
  check DIR [--bundle FILE] [--checksum FILE] verify an image`;

/** Every command ends by verifying the image and naming it. */
function report(directory: string, evidence?: Evidence): void {
  const { imageVersion, aggregateSha256 } = readCheckedImage(directory, evidence).manifest;
  console.log(`${imageVersion} ${aggregateSha256.sha256}`);
}

function requireOperands(given: string[], count: 1 | 2): [string, string] {
  if (given.length === count && !given.includes("")) return [given[0] ?? "", given[1] ?? ""];
  throw new UsageError(`Expected ${count === 1 ? "one path" : "two paths"}.`);
}

function pack(args: string[]): void {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { "image-version": { type: "string" }, "release-eligible": { type: "boolean" } },
  });
  const [kernel, directory] = requireOperands(positionals, 2);
  if (existsSync(directory) && readdirSync(directory).length > 0) {
    throw new Error(`${directory} is not empty. Name a new directory.`);
  }
  const { "image-version": version, "release-eligible": releaseEligible = false } = values;
  if (version === "") throw new UsageError("--image-version cannot be empty.");
  writeImageFiles(directory, packKernel(kernel, { version, releaseEligible }));
  report(directory);
}

function seal(args: string[]): void {
  const [directory] = requireOperands(args, 1);
  const manifest = sealManifest(readUnverifiedImage(directory));
  writeFileSync(join(directory, MANIFEST_PATH), prettyJson(manifest));
  report(directory);
}

function bundle(args: string[]): void {
  const [directory, file] = requireOperands(args, 2);
  if (!relative(directory, file).startsWith("../")) {
    throw new Error(`An image holds only its declared files. Put ${file} outside ${directory}.`);
  }
  const bytes = encodeBundle(readCheckedImage(directory));
  writeFileSync(file, bytes);
  writeFileSync(`${file}.sha256`, formatChecksum(bytes));
  report(directory, { bundle: file, checksum: `${file}.sha256` });
}

function check(args: string[]): void {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { bundle: { type: "string" }, checksum: { type: "string" } },
  });
  report(requireOperands(positionals, 1)[0], values);
}

await script(USAGE, () => {
  const [name = "", ...args] = process.argv.slice(2);
  const command = new Map(Object.entries({ pack, seal, bundle, check })).get(name);
  if (!command) throw new UsageError(name ? `Unknown command: ${name}` : "Name a command.");
  command(args);
});
