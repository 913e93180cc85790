// What the action does as root. PATH holds only stand-ins and the few programs that they need.
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import script from "../../action/prepare-machine.sh" with { type: "file" };
import { linuxTest } from "../support/needs.ts";
import { Scratch } from "../support/scratch.ts";
import { installStandIns } from "./stand-ins.ts";

const SYSCTL = "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0";
const install = (name: string) => [
  ...["sudo", "apt-get update -qq"],
  ...["sudo", `apt-get install -y -qq --no-install-recommends ${name}`],
];
const has = (program: string) => (box: Scratch) => box.script(program, "");
const BOTH_STEPS = '/bin/sh "$0" release && /bin/sh "$0" harnesses';
const unchanged = () => {};

const CASES: [string, object, (box: Scratch) => void, string[], number?][] = [
  ["a fresh Ubuntu", {}, unchanged, [...install("bubblewrap"), "sudo", SYSCTL]],
  ["one that has bubblewrap", {}, has("bwrap"), ["sudo", SYSCTL]],
  [
    "one with no restriction",
    {},
    (box) => rmSync(`${box.root}/restriction`),
    install("bubblewrap"),
  ],
  ["one with no apt", {}, (box) => rmSync(join(box.bin, "apt-get")), ["sudo", SYSCTL]],
  [
    "a container's root",
    {},
    (box) => box.script("id", "echo 0"),
    [...install("bubblewrap"), SYSCTL].filter((call) => call !== "sudo"),
  ],
  [
    "Claude on a cloud",
    { INPUT_HARNESSES: "gemini claude-sdk", INPUT_MAY_BE_UNMETERED: "true" },
    has("bwrap"),
    [...install("socat"), "sudo", SYSCTL],
  ],
  ["no sandbox", { INPUT_SANDBOX: "false" }, unchanged, []],
  [
    "Codex's own",
    { INPUT_SANDBOX: "false", INPUT_HARNESSES: "claude codex" },
    unchanged,
    ["sudo", SYSCTL],
  ],
  [
    "OpenCode",
    { INPUT_SANDBOX: "false", INPUT_HARNESSES: "opencode" },
    unchanged,
    install("ripgrep"),
  ],
  ["a release", { INPUT_SANDBOX: "false", INPUT_RELEASE: "r" }, unchanged, install("minisign")],
  ["turned off", { INPUT_PREPARE_MACHINE: "false", INPUT_RELEASE: "r" }, unchanged, []],
  ["a typo", { INPUT_PREPARE_MACHINE: "no" }, unchanged, [], 2],
];

for (const [name, inputs, arrange, calls, code = 0] of CASES) {
  linuxTest(`preparing the machine: ${name}`, async () => {
    using box = new Scratch({ env: Bun.which("env"), cat: Bun.which("cat") });
    installStandIns(box, {});
    arrange(box);
    const env = {
      ...{
        PATH: box.bin,
        SOME_KEY: "secret",
        INPUT_PREPARE_MACHINE: "true",
        INPUT_MAY_BE_UNMETERED: "false",
      },
      ...{ INPUT_HARNESSES: "claude", INPUT_SANDBOX: "auto", INPUT_RELEASE: "", ...inputs },
    };
    const { exitCode } = await box.prose(["-c", BOTH_STEPS, script], { binary: "/bin/sh", env });
    expect([exitCode, box.read("../calls").split("\n").filter(Boolean)]).toEqual([code, calls]);
    expect(box.read("../installers-saw")).not.toContain("secret");
  });
}
