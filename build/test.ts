// Builds the binaries and runs `bun test` on them, with no network but loopback where possible.
// Usage: bun build/test.ts [arguments for bun test]
import { ROOT } from "./script.ts";

const TEST_LIMIT_MS = 60_000;
const LOOPBACK_ONLY = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];

function run(argv: string[]): void {
  const { exitCode } = Bun.spawnSync(argv, { cwd: ROOT, stdio: ["ignore", "inherit", "inherit"] });
  if (exitCode !== 0) process.exit(exitCode || 1);
}

const isolated = Bun.which("unshare") && Bun.spawnSync([...LOOPBACK_ONLY, "true"]).success;
if (!isolated)
  console.error("No network namespace is available; the tests still use only loopback.");

run([process.execPath, "build/build.ts"]);
run([process.execPath, "build/build.ts", "--dev-endpoint"]);
run([process.execPath, "build/build.ts", "--test-seams"]);
run([
  ...(isolated ? LOOPBACK_ONLY : []),
  ...[process.execPath, "test", `--timeout=${TEST_LIMIT_MS}`, ...process.argv.slice(2)],
]);
