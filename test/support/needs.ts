import { test } from "bun:test";

/** `test`, or a skipped test whose name gives the reason. */
export function testIf(condition: unknown, reason: string) {
  if (condition) return test;
  return (name: string, body: () => unknown) => test.skip(`${name} (skipped: ${reason})`, body);
}

/** For tests that need system programs. `.ci/run` installs them. */
export function testWith(...programs: string[]) {
  const missing = programs.filter((program) => !Bun.which(program));
  return testIf(missing.length === 0, `needs ${missing.join(", ")}`);
}

export const linuxTest = testIf(process.platform === "linux", "needs Linux");

/** For tests that mount, each in a namespace of its own. */
export const mountTest = testIf(
  Bun.which("unshare") && Bun.spawnSync(["unshare", "-m", "true"]).success,
  "needs root, and mount namespaces",
);

/** The words before a command that give it a mount namespace, after these lines of shell. */
export function inMountNamespace(...lines: string[]) {
  return ["unshare", "-m", "sh", "-ec", [...lines, 'exec "$@"'].join("\n"), "sh"];
}

export const IN_USER_NAMESPACE = ["bwrap", "--unshare-user", "--dev-bind", "/", "/"];
/** The words before a command that may make no user namespace. */
export const NO_NAMESPACES = [...IN_USER_NAMESPACE, "--disable-userns"];

const hasBubblewrap = Bun.which("bwrap") && Bun.spawnSync([...NO_NAMESPACES, "true"]).success;

export const sandboxTest = testIf(hasBubblewrap, "needs bubblewrap 0.8, and user namespaces");

/**
 * The words before a command that give it a process namespace, so that /proc shows it nothing else.
 * With a `uid`, it also seems to be that user.
 */
export function inProcessNamespace(uid?: number) {
  const own = process.getuid() === 0 ? [] : ["--map-current-user"];
  const user = uid === undefined ? own : [`--map-user=${uid}`, `--map-group=${uid}`];
  return ["unshare", ...user, "--pid", "--fork", "--mount-proc", "sh", "-c", '"$@"; exit $?', "sh"];
}
