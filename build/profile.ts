// From a build's options and variables to what is compiled in.
import { join } from "node:path";
import parseVersion from "semver/functions/parse";
import { version as packageVersion } from "../package.json";
import type { Environment } from "../src/contract/runner.ts";
import type { Embedding } from "../src/kernel/embedded-image.ts";
import { readCheckedImage } from "./image/check.ts";
import { toEmbedding } from "./image/embedding.ts";
import { takesMachineCode } from "./npm/host.mjs";
import { ROOT, UsageError } from "./script.ts";

export const IMAGE_OPTIONS = {
  "image-dir": { type: "string" },
  bundle: { type: "string" },
  checksum: { type: "string" },
} as const;

export interface BuildOptions {
  release?: boolean;
  "require-release-eligible"?: boolean;
  "test-seams"?: boolean;
  "dev-endpoint"?: boolean;
  "image-dir"?: string;
  bundle?: string;
  checksum?: string;
}

export interface Profile {
  version: string;
  commit: string;
  release: boolean;
  testSeams: boolean;
  devEndpoint: boolean;
  fixedImage: boolean;
  native: boolean;
  embedding: Embedding;
}

function readVersion(env: Environment): string {
  const version = env.OPENPROSE_BUILD_VERSION ?? packageVersion;
  // semver forgives a leading "v" and spaces.
  if (/^\d\S*$/.test(version) && parseVersion(version)) return version;
  throw new Error(
    `OPENPROSE_BUILD_VERSION must be an exact SemVer such as 1.2.3, not "${version}".`,
  );
}

function readCommit(env: Environment): string {
  const commit = env.OPENPROSE_BUILD_COMMIT ?? "development";
  if (/^[\w.+-]{1,128}$/.test(commit)) return commit;
  throw new Error(
    `OPENPROSE_BUILD_COMMIT must be 1 to 128 of A-Z a-z 0-9 . _ + -, not "${commit}".`,
  );
}

function readSwitch(name: string, env: Environment, usual = false): boolean {
  const value = env[name];
  if (!value) return usual;
  if (value === "0" || value === "1") return value === "1";
  throw new Error(`${name} must be 1 or 0, not "${value}".`);
}

export function resolveProfile(options: BuildOptions, env: Environment): Profile {
  const { "test-seams": testSeams = false, "dev-endpoint": devEndpoint = false } = options;
  const release = Boolean(options.release || options["require-release-eligible"]);
  if (testSeams && release) throw new UsageError("A release build cannot have test seams.");
  if (testSeams && devEndpoint) throw new UsageError("Choose --test-seams or --dev-endpoint.");

  const directory = options["image-dir"] ?? env.OPENPROSE_IMAGE_SOURCE_DIR;
  const bundle = options.bundle ?? env.OPENPROSE_IMAGE_BUNDLE;
  const checksum = options.checksum ?? env.OPENPROSE_IMAGE_BUNDLE_CHECKSUM;
  if (directory === undefined && (bundle ?? checksum) !== undefined) {
    throw new UsageError("--bundle and --checksum are checked against an image: add --image-dir.");
  }
  const ownImage = join(ROOT, "build/images", testSeams ? "sentinel-v1" : "echo-v0");
  const image = readCheckedImage(directory ?? ownImage, { bundle, checksum });
  const mustBeEligible =
    readSwitch("OPENPROSE_REQUIRE_RELEASE_IMAGE", env) || options["require-release-eligible"];
  if (mustBeEligible && !image.manifest.releaseEligible) {
    const name = image.manifest.imageVersion;
    throw new Error(`The image ${name} is not eligible for release: releaseEligible is false.`);
  }
  const fixedImage = testSeams || directory !== undefined;
  const isPlain = !fixedImage && !devEndpoint;
  return {
    version: readVersion(env),
    commit: readCommit(env),
    release,
    testSeams,
    devEndpoint,
    fixedImage,
    native: readSwitch("OPENPROSE_BUILD_NATIVE", env, isPlain && takesMachineCode()),
    embedding: toEmbedding(image),
  };
}
