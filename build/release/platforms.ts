// The platforms of a release, and the Bun executable that each is built on.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Runtime } from "../compile.ts";
import { hostRuntimePackage } from "../npm/host.mjs";
import { execute, ROOT, UsageError } from "../script.ts";
import { BUN_VERSION, readLockedPackages } from "./lock-file.ts";

export interface Platform {
  id: string;
  target: Bun.Build.CompileTarget;
  /** The npm package that holds Bun for it. */
  runtimePackage: string;
}

function platform(id: string, target: Bun.Build.CompileTarget): Platform {
  return { id, target, runtimePackage: `@oven/${target.replace("arm64", "aarch64")}` };
}

export const PLATFORMS: readonly Platform[] = [
  platform("darwin-arm64", "bun-darwin-arm64"),
  platform("darwin-x64", "bun-darwin-x64"),
  platform("linux-arm64-gnu", "bun-linux-arm64"),
  platform("linux-arm64-musl", "bun-linux-arm64-musl"),
  platform("linux-x64-gnu", "bun-linux-x64"),
  platform("linux-x64-musl", "bun-linux-x64-musl"),
];

export function isHost({ runtimePackage }: Platform): boolean {
  return runtimePackage === hostRuntimePackage();
}

/** The named platforms, each once and in the table's order. */
export function selectPlatforms(ids: readonly string[]): Platform[] {
  const known = PLATFORMS.map(({ id }) => id);
  const unknown = ids.find((id) => !known.includes(id));
  if (unknown === undefined) return PLATFORMS.filter(({ id }) => ids.includes(id));
  throw new UsageError(`There is no target "${unknown}". Choose from ${known.join(", ")}.`);
}

/** Bun would download a runtime by itself, unchecked. npm's copy is pinned by the lock file. */
function download(name: string): string {
  const cache = join(ROOT, "node_modules/.cache/runtimes");
  const tarball = join(cache, `${name.slice(1).replace("/", "-")}-${BUN_VERSION}.tgz`);
  mkdirSync(cache, { recursive: true });
  if (!existsSync(tarball)) execute(["npm", "pack", "--silent", `${name}@${BUN_VERSION}`], cache);
  const integrity = `sha512-${createHash("sha512").update(readFileSync(tarball)).digest("base64")}`;
  if (integrity === readLockedPackages().find((locked) => locked.name === name)?.integrity) {
    return tarball;
  }
  throw new Error(`${tarball} is not the file in package-lock.json. Delete it and try again.`);
}

/** Unpacks the platform's Bun into `scratch`, unless it is the one that is running. */
export function prepareRuntime(platform: Platform, scratch: string): Runtime | undefined {
  if (Bun.version !== BUN_VERSION) {
    throw new Error(`A release needs Bun ${BUN_VERSION}, not ${Bun.version}. Run npm ci.`);
  }
  if (isHost(platform)) return undefined;
  execute(["tar", "-xzf", download(platform.runtimePackage), "-C", scratch]);
  return { target: platform.target, executablePath: join(scratch, "package/bin/bun") };
}
