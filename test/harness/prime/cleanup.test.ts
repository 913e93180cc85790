import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { locateDaemon, MARKER_NAME, makeMarker } from "../../../src/harness/prime/daemon.ts";
import { sandboxTest, testIf } from "../../support/needs.ts";
import { violations } from "../../support/published-schemas.ts";
import { NOTHING_LEFT, Scratch, until } from "../../support/scratch.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { ANSWER, argsFor, KEY } from "../rpc/cases.ts";
import { startDaemon } from "./stand-in/daemon.ts";
import type { DaemonQuirks } from "./stand-in/quirks.ts";
import { installFakePrime, realPrime } from "./stand-in.ts";

const NOBODY = 65534;

function cleanup(box: Scratch, handle: string, env = {}) {
  return box.prose(["--output", "json", "cli", "cleanup", "prime", handle], { env });
}

function reportFor(cleanupHandle: string) {
  return {
    schema: "openprose.prime-cleanup/1",
    adapterId: "prime/rpc",
    cleanupHandle,
    status: "cleaned",
    serviceSettlement: "verified",
    sensitiveFilesRemoved: true,
    directoryRemoved: true,
  };
}

/** What a run leaves, but for the socket. */
function leave(box: Scratch, version = "0.8.0") {
  const { directory, socket } = locateDaemon(join(box.tmp, "openprose-prime-abc123"), version);
  fs.mkdirSync(directory, { mode: 0o700 });
  const content = makeMarker({ directory, socket, version });
  const marker = box.write(join(directory, MARKER_NAME), JSON.stringify(content), 0o600);
  const { handle } = content;
  const rewrite = (fields: object) =>
    fs.writeFileSync(marker, JSON.stringify({ ...content, ...fields }));
  return { directory, socket, marker, handle, rewrite };
}

type Left = ReturnType<typeof leave>;

function listing(box: Scratch) {
  return fs.readdirSync(box.tmp, { recursive: true }).sort();
}

async function leaveAndCleanUp(access: string) {
  using box = new Scratch();
  using outside = new DisposableStack();
  installFakePrime(box);
  const quirks: DaemonQuirks = { shutdown: "refuse" };
  const precious = box.write("precious/file", "kept");
  let directory = "";
  // Midway, a daemon that is no descendant of prose takes the socket over.
  using model = startScriptedModel(async () => {
    const [name = ""] = fs.readdirSync(box.tmp).filter((entry) => entry.startsWith("openprose-"));
    directory = join(box.tmp, name);
    fs.rmSync(join(directory, "prime.sock"));
    outside.use(await startDaemon(join(directory, "prime.sock"), quirks));
    box.write(join(directory, "cache/prompt"), "secret");
    fs.symlinkSync(dirname(precious), join(directory, "link"));
    return ANSWER;
  });

  const run = await box.prose(argsFor("prime")(box, model, { access }), {
    env: { OPENAI_API_KEY: KEY },
  });
  const { code, action, details } = run.json.error;
  const handle = details.cleanupHandle;
  expect([run.exitCode, code]).toEqual([25, "PROCESS_CLEANUP_FAILED"]);
  expect(details).toMatchObject({
    phase: "owned-service-settlement",
    processResource: "owned-prime-harness-service",
    cleanupArgv: ["cli", "cleanup", "prime", handle],
    sensitiveFilesRemoved: true,
  });
  expect(action).toEndWith(`prose cli cleanup prime ${handle}`);
  const name = basename(directory);
  const left = [name, `${name}/${MARKER_NAME}`, `${name}/prime.sock`];
  expect([listing(box), box.read(precious)]).toEqual([left, "kept"]);

  const refused = await cleanup(box, handle);
  expect([refused.exitCode, refused.json.details.cleanupHandle]).toEqual([25, handle]);
  expect(listing(box)).toEqual(left);

  quirks.shutdown = undefined;
  const { json } = await cleanup(box, handle);
  expect([json, violations(json)]).toEqual([reportFor(handle), []]);
  expect(listing(box)).toEqual([]);
  expect((await cleanup(box, handle)).json.code).toBe("CONFIG_INVALID");
}

test("a daemon out of the sweep's reach gives a handle, which cleans up once", () =>
  leaveAndCleanUp("full"));
sandboxTest("so does one beside a sandboxed run", () => leaveAndCleanUp("workspace"));

testIf(realPrime, "needs prime-agent")("stops the real Prime's daemon", async () => {
  using box = new Scratch({ "prime-agent": realPrime ?? "" });
  const options = {
    cwd: box.workspace,
    env: { ...box.env, PI_OFFLINE: "1", PRIME_AGENT_TELEMETRY: "0" },
  };
  const version = Bun.spawnSync(["prime-agent", "--version"], options).stderr.toString().trim();
  const { socket, directory, handle } = leave(box, version);
  await using daemon = Bun.spawn(
    ["prime-agent", "--mode", "daemon", "--daemon-socket", socket],
    options,
  );
  await until(() => fs.existsSync(socket));
  fs.rmSync(`${socket}.lock`, { recursive: true });
  expect((await cleanup(box, handle)).json).toEqual(reportFor(handle));
  await daemon.exited;
  expect(fs.existsSync(directory)).toBe(false);
});

describe("recovery that was interrupted", () => {
  const STEPS: [string, (left: Left) => void][] = [
    ["the daemon's shutdown", () => {}],
    ["removing the socket", ({ socket }) => fs.unlinkSync(socket)],
  ];

  /** A socket on which nobody listens any more. */
  async function staleSocket(path: string) {
    using _ = await startDaemon(`${path}.live`);
    fs.renameSync(`${path}.live`, path);
  }

  test.each(STEPS.map(([name], index) => [name, index] as const))(
    "goes on after %s",
    async (_, index) => {
      using box = new Scratch();
      const left = leave(box);
      await staleSocket(left.socket);
      for (const [, step] of STEPS.slice(0, index + 1)) step(left);
      expect((await cleanup(box, left.handle)).json).toEqual(reportFor(left.handle));
      expect(box.leftovers()).toEqual(NOTHING_LEFT);
    },
  );
});

describe("recovery refuses, and touches nothing", () => {
  function moveAside(path: string) {
    const aside = join(dirname(dirname(path)), `aside-${basename(path)}`);
    fs.renameSync(path, aside);
    return aside;
  }
  const replaceByLink = (path: string) => fs.symlinkSync(moveAside(path), path);

  async function expectRefusal(exitCode: number, reason: string, change: (left: Left) => unknown) {
    using box = new Scratch();
    const left = leave(box);
    using daemon = await startDaemon(left.socket);
    change(left);
    const before = listing(box);
    const refusal = await cleanup(box, left.handle);
    expect(refusal.json.details.reason).toContain(reason);
    expect([refusal.exitCode, daemon.commands, listing(box)]).toEqual([exitCode, [], before]);
  }

  // biome-ignore format: a table
  const CHANGES: [string, number, string, (left: Left) => unknown][] = [
    ["a directory that is a symlink", 25, "0700", ({ directory }) => replaceByLink(directory)],
    ["a directory that others can read", 25, "0700", ({ directory }) => fs.chmodSync(directory, 0o755)],
    ["an extra entry", 25, '"notes"', ({ directory }) => fs.mkdirSync(join(directory, "notes"))],
    ["a socket that is a symlink", 25, "not a socket", ({ socket }) => replaceByLink(socket)],
    ["no marker", 2, "Nothing at", ({ marker }) => fs.rmSync(marker)],
    ["a marker that is a symlink", 2, "0600", ({ marker }) => replaceByLink(marker)],
    ["a marker that others can read", 2, "0600", ({ marker }) => fs.chmodSync(marker, 0o644)],
    ["a large marker", 2, "small", ({ marker }) => fs.appendFileSync(marker, " ".repeat(2048))],
    ["another handle's marker", 2, "not the marker", ({ rewrite }) => rewrite({ handle: "other" })],
    ["a marker for another socket", 2, "not the marker", ({ rewrite }) => rewrite({ socket: "../s" })],
    ["a marker with one more field", 2, "not the marker", ({ rewrite }) => rewrite({ more: 1 })],
    ["a marker with another version", 2, "not as the run left it", ({ rewrite }) => rewrite({ detectedVersion: "0.7.0" })],
    ["a copy of the directory", 2, "not as the run left it", ({ directory, marker }) => {
      const original = moveAside(directory);
      fs.mkdirSync(directory, { mode: 0o700 });
      fs.copyFileSync(join(original, MARKER_NAME), marker);
    }],
  ];

  test.each(CHANGES)("%s", (_, exitCode, reason, change) =>
    expectRefusal(exitCode, reason, change),
  );

  testIf(process.getuid?.() === 0, "needs root")("another user's directory or marker", async () => {
    await expectRefusal(25, "this user", ({ directory }) =>
      fs.chownSync(directory, NOBODY, NOBODY),
    );
    await expectRefusal(2, "this user", ({ marker }) => fs.chownSync(marker, NOBODY, NOBODY));
  });

  test.each([
    ["version", { appVersion: "0.7.0" }],
    ["socket", { socketPath: "/elsewhere/prime.sock" }],
    ["protocol", { protocol: { name: "prime-agent.daemon", version: 8 } }],
    ["frame size", { padding: "x".repeat(70_000) }],
  ])("a daemon with another %s", async (_, hello) => {
    using box = new Scratch();
    const { socket, handle } = leave(box);
    using daemon = await startDaemon(socket, { hello });
    const { exitCode } = await cleanup(box, handle);
    expect([exitCode, daemon.commands, listing(box).length]).toEqual([25, [], 3]);
  });

  test("a marker that changes during the shutdown", async () => {
    using box = new Scratch();
    const { socket, marker, handle, rewrite } = leave(box);
    using _ = await startDaemon(socket, {}, () => rewrite({ handle: "other" }));
    const { json } = await cleanup(box, handle);
    expect([json.exitCode, json.details.reason]).toEqual([25, expect.stringContaining("changed")]);
    expect(box.exists(marker)).toBe(true);
  });

  test("another root, even if the directory was moved there", async () => {
    using box = new Scratch();
    const { directory, handle } = leave(box);
    const elsewhere = { TMPDIR: box.home };
    expect((await cleanup(box, handle, elsewhere)).json.details.reason).toContain("Nothing at");
    fs.renameSync(directory, join(box.home, basename(directory)));
    expect((await cleanup(box, handle, elsewhere)).json.details.reason).toContain("not as the run");
  });

  test("whatever is no handle", async () => {
    using box = new Scratch();
    const { handle, directory } = leave(box);
    for (const word of ["x", directory, `${handle}\n`, handle.replace("abc123", "abc123/../a")]) {
      const { exitCode, json } = await cleanup(box, word);
      expect([exitCode, json.details.reason]).toEqual([2, "This is not a Prime cleanup handle."]);
    }
  });
});

test("takes the same root through a symlink, and says in words that it is done", async () => {
  using box = new Scratch();
  const { socket, handle } = leave(box);
  using daemon = await startDaemon(socket);
  const TMPDIR = join(box.root, "link");
  fs.symlinkSync(box.tmp, TMPDIR);
  const { stdout } = await box.prose(["cli", "cleanup", "prime", handle], { env: { TMPDIR } });
  expect(stdout).toBe("Prime's daemon is stopped, and its directory is removed.\n");
  expect(daemon.commands).toMatchObject([{ type: "shutdown", force: true }]);
  expect(listing(box)).toEqual([]);
});

test("takes a handle of the earlier runner, whose UUID is random", async () => {
  using box = new Scratch();
  const { directory, rewrite } = leave(box);
  const handle = `prime-v1.${basename(directory)}.${crypto.randomUUID()}`;
  rewrite({ handle });
  expect((await cleanup(box, handle)).json).toEqual(reportFor(handle));
  expect(listing(box)).toEqual([]);
});
