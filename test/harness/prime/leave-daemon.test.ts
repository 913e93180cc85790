import { expect, test } from "bun:test";
import { mkdirSync, renameSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { leaveDaemon, locateDaemon, shutDown } from "../../../src/harness/prime/daemon.ts";
import { Scratch } from "../../support/scratch.ts";
import { startDaemon } from "./stand-in/daemon.ts";

function daemonOf(box: Scratch) {
  const daemon = locateDaemon(join(box.tmp, "openprose-prime-abc123"), "0.8.0");
  mkdirSync(daemon.directory, { mode: 0o700 });
  return daemon;
}

/** The daemon did not shut down, and its socket is still there, with nobody listening. */
async function leave(verified: boolean) {
  using box = new Scratch();
  const daemon = daemonOf(box);
  {
    using _ = await startDaemon(`${daemon.socket}.live`);
    renameSync(`${daemon.socket}.live`, daemon.socket);
  }
  box.write(join(daemon.directory, "logs/log"), "x");
  const kept: string[] = [];
  const failure = await leaveDaemon(daemon, "it refused", {
    stopped: false,
    sweep: { verified, killed: 1, survivors: [] },
    guardian: { keepDirectory: (path) => void kept.push(path) },
  });
  return { code: failure?.code, handle: failure?.details?.cleanupHandle, kept: kept.length };
}

test("a sweep that proves it dead leaves nothing to keep", async () => {
  expect(await leave(true)).toEqual({ code: undefined, handle: undefined, kept: 0 });
});

test("a sweep that proves nothing, as on macOS, gives a handle", async () => {
  const handle = expect.stringMatching(/^prime-v1\.openprose-prime-abc123\./);
  expect(await leave(false)).toEqual({ code: "PROCESS_CLEANUP_FAILED", handle, kept: 1 });
});

test("a daemon that never speaks is given up on", async () => {
  using box = new Scratch();
  const daemon = daemonOf(box);
  await using server = createServer((socket) => socket.resume());
  await new Promise<void>((resolve) => server.listen(daemon.socket, resolve));
  expect(await shutDown(daemon)).toBe("it gave no answer in 5 s");
});
