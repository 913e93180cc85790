// Installs what the other scripts need. Plain Node, because it is what installs Bun.
// Usage: node build/setup.mjs [demo|harnesses|peers]
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

/** Runs `npm ci`, unless this lock file is already installed. */
function install(directory, { options = [], partial = false } = {}) {
  const lock = readFileSync(join(directory, "package-lock.json"));
  const digest = createHash("sha256").update(lock).digest("hex").slice(0, 16);
  const whole = join(directory, "node_modules", `.installed-${digest}`);
  const stamp = partial ? `${whole}-partial` : whole;
  if (existsSync(whole) || existsSync(stamp)) return;
  console.error(`Installing the packages of ${directory}`);
  const args = ["ci", "--no-audit", "--no-fund", "--loglevel=error", ...options];
  execFileSync("npm", [...args, partial ? "--omit=dev" : "--include=dev"], {
    cwd: directory,
    stdio: ["ignore", 2, 2],
  });
  writeFileSync(stamp, "");
}

const [extra] = process.argv.slice(2);
install(root);
if (extra) {
  const harnesses = join(root, "test", "harnesses");
  install(harnesses, { options: ["--ignore-scripts"], partial: extra === "demo" });
}
if (extra === "peers") install(join(root, "test", "bench"));
