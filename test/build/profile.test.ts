import { expect, test } from "bun:test";
import { resolveProfile } from "../../build/profile.ts";
import { ECHO, SENTINEL } from "./scripts.ts";

const ELIGIBLE_ONLY = { OPENPROSE_REQUIRE_RELEASE_IMAGE: "1" };

test.each([
  [{}, {}, { release: false, testSeams: false, fixedImage: false }, "echo-v0"],
  [{ release: true }, ELIGIBLE_ONLY, { release: true, fixedImage: false }, "echo-v0"],
  [{ "require-release-eligible": true }, {}, { release: true }, "echo-v0"],
  [{ release: true, "dev-endpoint": true }, {}, { release: true, devEndpoint: true }, "echo-v0"],
  [{ "test-seams": true }, {}, { testSeams: true, fixedImage: true }, "sentinel-v1"],
  [{}, { OPENPROSE_IMAGE_SOURCE_DIR: ECHO }, { fixedImage: true }, "echo-v0"],
  [{}, { OPENPROSE_BUILD_VERSION: "1.2.3-rc.1+b5" }, { version: "1.2.3-rc.1+b5" }, "echo-v0"],
])("options %j and variables %j give %j", (options, env, expected, image) => {
  const profile = resolveProfile(options, env);
  expect(profile).toMatchObject(expected);
  expect(profile.embedding.kernel.image.version).toBe(image);
});

test.each([
  [{ release: true, "test-seams": true }, {}, "cannot have test seams"],
  [{ "require-release-eligible": true, "test-seams": true }, {}, "cannot have test seams"],
  [{ release: true, "image-dir": SENTINEL }, ELIGIBLE_ONLY, "not eligible for release"],
  [{}, { OPENPROSE_REQUIRE_RELEASE_IMAGE: "yes" }, "must be 1 or 0"],
  [{ bundle: "image.bundle" }, {}, "add --image-dir"],
  [{ "image-dir": "" }, {}, "is not a directory"],
  [{}, { OPENPROSE_BUILD_COMMIT: "a b" }, "OPENPROSE_BUILD_COMMIT must be"],
  ...["v1.2.3", "1.2", "^1.2.3", "01.2.3", "1.2.3 ", ""].map((version) => [
    {},
    { OPENPROSE_BUILD_VERSION: version },
    "exact SemVer",
  ]),
])("a build is refused, saying why (%#)", (options, env, cause) => {
  expect(() => resolveProfile(options, env)).toThrow(cause);
});
