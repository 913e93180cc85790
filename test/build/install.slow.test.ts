// install.sh against a loopback server.

import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../build/script.ts";
import { testIf } from "../support/needs.ts";
import { Scratch } from "../support/scratch.ts";
import { archiveName, HOST, makeKey, smallRelease, succeed } from "./releases.ts";

const downloader = Bun.which("curl") ?? Bun.which("wget");
const downloadTest = testIf(downloader, "needs curl or wget");
const signedTest = testIf(downloader && Bun.which("minisign"), "needs minisign, and curl or wget");
const DESTINATION = "my bin";

function serve(box) {
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch({ url }) {
      const file = Bun.file(join(box.workspace, "release", new URL(url).pathname));
      return (await file.exists()) ? new Response(file) : new Response("", { status: 404 });
    },
  });
}

function install(box, ...args) {
  const script = join(ROOT, "build/install.sh");
  const env = { PATH: `${box.bin}:${process.env.PATH}` };
  return box.prose([script, "--dir", DESTINATION, ...args], { binary: "/bin/sh", env });
}

const installed = (box, name = "prose") => succeed(box, [join(box.workspace, DESTINATION, name)]);

function pretend(box, system, processor, libc = "GNU libc", translated = 0) {
  box.script("uname", `[ "$1" = -s ] && echo ${system} || echo ${processor}`);
  box.script("ldd", `echo ${libc} >&2; exit 1`);
  box.script("sysctl", `echo ${translated}`);
}

downloadTest("a release's script, piped to sh, installs into ~/.local/bin", async () => {
  using box = new Scratch();
  using server = serve(box);
  await smallRelease(box, ["--unsigned", "--download-url", server.url.href]);
  const stdin = box.read("release/install.sh");
  const { exitCode, stdout } = await box.prose([], { binary: "/bin/sh", stdin });
  expect(stdout).toStartWith(`Installed 1.0.0 ${HOST} in ${box.home}/.local/bin\n`);
  expect(exitCode).toBe(0);
  expect(readdirSync(join(box.home, ".local/bin")).sort()).toEqual(["prose", "prose-agents-sdk"]);
  expect(readdirSync(box.tmp)).toEqual([]);
});

downloadTest("it picks the archive for the system, the processor and the C library", async () => {
  using box = new Scratch();
  using server = serve(box);
  await smallRelease(box, ["--unsigned"]);
  for (const [platform, ...machine] of [
    ["darwin-arm64", "Darwin", "arm64"],
    ["darwin-arm64", "Darwin", "x86_64", "", 1],
    ["darwin-x64", "Darwin", "x86_64"],
    ["linux-arm64-gnu", "Linux", "aarch64"],
    ["linux-arm64-musl", "Linux", "aarch64", "musl libc"],
    ["linux-x64-gnu", "Linux", "x86_64"],
    ["linux-x64-musl", "Linux", "x86_64", "musl libc"],
  ]) {
    pretend(box, ...machine);
    const { stdout } = await install(box, "--from", server.url.href);
    expect(stdout).toStartWith(`Installed 1.0.0 ${platform} in`);
  }
  pretend(box, "Linux", "riscv64");
  expect((await install(box, "--from", server.url.href)).stderr).toContain("no prose for riscv64");
});

test("an upgrade swaps in new files, so a running prose keeps its own", async () => {
  using box = new Scratch();
  const inode = () => statSync(join(box.workspace, DESTINATION, "prose")).ino;
  await smallRelease(box, ["--unsigned"]);
  await install(box, "--from=release");
  const before = inode();
  await smallRelease(box, ["--unsigned"], "2.0.0-rc.1+b5");
  expect((await install(box, "--from=release")).exitCode).toBe(0);
  expect(await installed(box, "prose-agents-sdk")).toStartWith("2.0.0-rc.1+b5");
  expect(inode()).not.toBe(before);
});

downloadTest("a damaged or missing download writes nothing", async () => {
  using box = new Scratch();
  using server = serve(box);
  await smallRelease(box, ["--unsigned"]);
  box.write(`release/${archiveName("1.0.0")}`, "damaged");
  expect(await install(box, "--from", server.url.href)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("does not match SHA256SUMS"),
  });
  expect((await install(box, "--from", `${server.url}v9`)).stderr).toContain("Could not get");
  expect([box.exists(DESTINATION), readdirSync(box.tmp)]).toEqual([false, []]);
});

test("an executable that does not start leaves the old one in place", async () => {
  using box = new Scratch();
  await smallRelease(box, ["--unsigned"]);
  await install(box, "--from", "release");
  await smallRelease(box, ["--unsigned"], "2.0.0", "exit 127");
  expect((await install(box, "--from", "release")).stderr).toContain("does not start here");
  expect(await installed(box)).toStartWith("1.0.0");
  expect(readdirSync(join(box.workspace, DESTINATION))).toHaveLength(2);
});

signedTest("with a public key, only a release that it signed is installed", async () => {
  using box = new Scratch();
  using server = serve(box);
  await Promise.all([makeKey(box), makeKey(box, "other")]);
  const withKey = (key) => install(box, "--from", server.url.href, "--public-key", key);
  for (const signing of [["--unsigned"], ["--sign-key", "other.key"]]) {
    await smallRelease(box, signing);
    expect([(await withKey("release.pub")).exitCode, box.exists(DESTINATION)]).toEqual([1, false]);
  }
  for (const key of ["other.pub", box.read("other.pub").split("\n")[1]]) {
    expect((await withKey(key)).stdout).toContain("signature and checksum were verified");
  }
});

test.each([
  [[], "Name the release with --from"],
  [["--from"], "--from needs a value"],
  [["--from", "release", "--public-key", ""], "--public-key needs a value"],
  [["--prefix", "x"], "Unknown option --prefix"],
])("the options %j are refused", async (args, cause) => {
  using box = new Scratch();
  expect(await install(box, ...args)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(cause),
  });
});

test("plain HTTP is refused unless the host is written as localhost or 127.0.0.1", async () => {
  using box = new Scratch();
  using server = serve(box);
  await smallRelease(box, ["--unsigned"]);
  const { stderr } = await install(box, "--from", `http://127.1:${server.port}`);
  expect(stderr).toContain("is not HTTPS");
  expect(box.exists(DESTINATION)).toBe(false);
});
