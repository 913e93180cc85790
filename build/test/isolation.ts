// As root on Linux, each test file gets a network with only loopback, and a /tmp of its own.
import { ROOT } from "../script.ts";

/** The words that go before a program, given a directory that may be its /tmp. */
export type Isolation = (directory: string) => string[];

const LOOPBACK_UP = "ip link set lo up";

// Codex's sandbox makes and removes /tmp/.git, so any other Codex on the machine would race it.
const isolateBoth: Isolation = (directory) => {
  const steps = `${LOOPBACK_UP} && mount --bind "$0" /tmp && chmod 1777 /tmp`;
  return ["unshare", "-nm", "sh", "-c", `${steps} && TMPDIR=/tmp exec "$@"`, directory];
};

const isolateNetwork: Isolation = () => {
  return ["unshare", "-n", "sh", "-c", `${LOOPBACK_UP} && exec "$@"`, "sh"];
};

export function chooseIsolation(): Isolation {
  const canRun = (steps: string, flags: string): boolean =>
    Bun.spawnSync(["unshare", flags, "sh", "-c", steps]).success;
  if (!Bun.which("unshare") || !canRun(LOOPBACK_UP, "-n")) {
    console.log("No network namespace is available; the tests still use only loopback.");
    return () => [];
  }
  const wouldHide = [ROOT, process.execPath, Bun.which("node")].some((path) =>
    path?.startsWith("/tmp/"),
  );
  return !wouldHide && canRun("mount --bind /tmp /tmp", "-m") ? isolateBoth : isolateNetwork;
}
