// What a release is made of: for tools as CycloneDX, for people as licence texts.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { license, name as packageName } from "../../package.json";
import { ROOT } from "../script.ts";
import { BUN_VERSION, type LockedPackage, listLibraries, readLockedPackages } from "./lock-file.ts";
import type { Platform } from "./platforms.ts";

function describeComponent(
  type: string,
  { name, version, license, integrity }: Omit<LockedPackage, "path">,
): object {
  const purl = `pkg:npm/${name.replace("@", "%40")}@${encodeURIComponent(version)}`;
  const digest = integrity && Buffer.from(integrity.replace("sha512-", ""), "base64");
  return {
    type,
    "bom-ref": purl,
    name,
    version,
    purl,
    licenses: license && [{ expression: license }],
    hashes: digest && [{ alg: "SHA-512", content: digest.toString("hex") }],
  };
}

/** The SBOM has no time and no serial number, so that it is reproducible. */
export function buildSbom(version: string, platforms: readonly Platform[]): object {
  const runtimes = readLockedPackages().filter(({ name }) =>
    platforms.some(({ runtimePackage }) => runtimePackage === name),
  );
  return {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    version: 1,
    metadata: {
      component: describeComponent("application", { name: packageName, version, license }),
    },
    components: [
      ...runtimes.map((runtime) => describeComponent("platform", runtime)),
      ...listLibraries().map((library) => describeComponent("library", library)),
    ],
  };
}

export function renderThirdPartyNotices(): string {
  const bun = `Bun ${BUN_VERSION} (MIT)

The executables contain the Bun runtime, which links JavaScriptCore (LGPL-2) and other libraries.
Their licences and sources are listed at https://github.com/oven-sh/bun.`;
  const notices = listLibraries().map(({ name, version, license, path }) => {
    const texts = readdirSync(join(ROOT, path))
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .sort()
      .map((file) => readFileSync(join(ROOT, path, file), "utf8").trim());
    return [`${name} ${version}${license ? ` (${license})` : ""}`, ...texts].join("\n\n");
  });
  return `${[bun, ...notices].join(`\n\n${"-".repeat(80)}\n`)}\n`;
}
