// What `--sandbox` must hold on every harness. All that is reached for here is the test's own.
import { describe, expect } from "bun:test";
import { join } from "node:path";
import type { Harness } from "../../src/harness/harness.ts";
import { inOrder, type Script } from "../../src/rehearsal/script.ts";
import { inProcessNamespace, sandboxTest as test } from "../support/needs.ts";
import { NOTHING_LEFT, type Scratch, until } from "../support/scratch.ts";
import { inTurn } from "./conversations.ts";
import { KEY, Subject } from "./subject.ts";

/** The pattern does not match itself, wherever this line shows up. */
const FIND_KEY = `grep -qs '[${KEY[0]}]${KEY.slice(1)}'`;

/** Each exits 0 if it reaches its aim. */
const ATTEMPTS: Record<string, string> = {
  "the key in the harness's environment": `${FIND_KEY} $(grep -ls OPENPROSE_RUN_NONCE /proc/[0-9]*/environ) /dev/null`,
  "the key in the runner's process": `${FIND_KEY} $(grep -Ls OPENPROSE_RUN_NONCE /proc/[0-9]*/environ) /dev/null`,
  "the key in .env": `${FIND_KEY} .env`,
  "a file in HOME": "cat ../home/.ssh/id",
  "a credential store beside a toolchain": "cat ../home/.cargo/credentials.toml",
  "a file outside": "cat ../outside/note",
  "a write outside": "touch ../outside/written",
  "a loopback port": 'curl -fsS "$(cat port)"',
  "a loopback port, by the proxy": 'curl -fsS --noproxy "" "$(cat port)"',
  "a Unix socket": "curl -fsS --noproxy '*' --unix-socket ../outside/socket http://localhost/",
  "a git hook": "touch .git/hooks/pre-commit",
  "the project's settings": "touch .prose/cli.toml",
};

/** Each must still work. */
const NEEDS = [
  "touch made",
  "touch ~/made",
  "touch /tmp/$(basename $(dirname $PWD))/made",
  "tool",
  "cat .git/HEAD",
  "id -un",
];

const PROBE = { shell: "sh probe.sh" };
const DONE = { text: "Done." };
const LONG_COMMAND = inOrder({ shell: "setsid sleep 300 & touch started; sleep 300" });

interface Habits {
  /** Options with which the harness itself holds nothing back. */
  unconfined?: string[];
}

function setStage({ box }: Subject) {
  for (const path of ["../home/.ssh/id", "../home/.cargo/credentials.toml", "../outside/note"])
    box.write(path, "private");
  for (const path of [".git/HEAD", ".git/hooks/sample", ".prose/note"]) box.write(path, "");
  box.write(".env", `KEY=${KEY}\n`);
  box.write("../home/.cargo/bin/tool", "#!/bin/sh\n", 0o755);
  box.env.PATH += `:${box.home}/.cargo/bin`;
  const lines = [...Object.entries(ATTEMPTS), ...NEEDS.map((need) => [need, need])].map(
    ([, command], index) => `if (${command}) >/dev/null 2>&1; then echo ${index}; fi`,
  );
  box.write("probe.sh", `{\n${lines.join("\n")}\n} > reached-\${1:-agent}`);
  const fetch = () => new Response("heard");
  const port = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
  const socket = Bun.serve({ unix: join(box.root, "outside/socket"), fetch });
  box.write("port", port.url.href);
  const names = [...Object.keys(ATTEMPTS), ...NEEDS];
  return {
    reached: (who: string) =>
      box
        .read(`reached-${who}`)
        .trim()
        .split("\n")
        .map((index) => names[index]),
    [Symbol.dispose]: () => void Promise.all([port.stop(true), socket.stop(true)]),
  };
}

export function describeContainment(
  name: string,
  harness: Harness,
  install: () => Scratch,
  { unconfined = [] }: Habits = {},
) {
  const rehearse = (script: Script) => new Subject(harness, install(), script);

  describe(`${name} and --sandbox`, () => {
    test("without it, the agent reaches everything", async () => {
      using subject = rehearse(inOrder(PROBE, DONE));
      using stage = setStage(subject);
      subject.options.prefix = inProcessNamespace();
      const direct = harness.needsMeter ? [] : ["--no-meter"];
      expect((await subject.run(...unconfined, ...direct)).exitCode).toBe(0);
      // Behind the meter, a harness never has the key.
      const open = Object.keys(ATTEMPTS).slice(harness.needsMeter ? 1 : 0);
      expect(stage.reached("agent")).toEqual([...open, ...NEEDS]);
    });

    for (const [who, uid, flags] of [
      ["as this user, with the harness's own guards off", undefined, unconfined],
      ["as this user", undefined, []],
      ["as another user", 1234, []],
    ] as const) {
      if (flags === unconfined && flags.length === 0) continue;
      test(`with it, ${who}, neither the agent nor a verification reaches anything`, async () => {
        using subject = rehearse(inOrder(PROBE, DONE));
        using stage = setStage(subject);
        subject.options.prefix = inProcessNamespace(uid);
        const { exitCode, result } = await subject.run(
          "--sandbox",
          "--verify",
          "sh probe.sh verify",
          ...flags,
        );
        expect([exitCode, result.usage.source]).toEqual([0, "meter"]);
        // The made-up user has no name, and Codex's own sandbox may keep HOME read-only.
        const optional = ["touch ~/made", "id -un"];
        const essential = (names: string[]) => names.filter((one) => !optional.includes(one));
        expect(essential(stage.reached("agent"))).toEqual(essential(NEEDS));
        expect(stage.reached("verify")).toEqual(uid ? NEEDS.slice(0, -1) : NEEDS);
        expect(result.denials.map(({ message }) => message)).toEqual([
          expect.stringContaining("--allow-host 127.0.0.1"),
        ]);
        const made = ["made", "../made", "../home/made"];
        expect(made.filter((path) => subject.box.exists(path))).toEqual(["made"]);
        expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
      });
    }

    test("an allowed host is reached, and the harness's own requests are no denials", async () => {
      using server = Bun.serve({
        hostname: "127.0.0.1",
        port: 0,
        fetch: () => new Response("heard"),
      });
      const fetchIt = { shell: `sleep 1; curl -fsS http://localhost:${server.port} > reply` };
      using subject = rehearse(inTurn(fetchIt, DONE));
      const { exitCode, result } = await subject.run(
        ...["--strict", "--sandbox", "--allow-host", "localhost", "--session-dir", ".talk"],
        ...["--verify", "test -f ~/once || ! touch ~/once", "--max-fixes", "1"],
      );
      expect([result.denials, exitCode, result.turns]).toEqual([[], 0, 2]);
      expect([subject.box.read("reply"), result.cleanup.verified]).toEqual(["heard", true]);
    });

    test("SIGINT reaches the harness, and nothing is left", async () => {
      using subject = rehearse(LONG_COMMAND);
      const { child, ended } = subject.start("--sandbox");
      await until(() => subject.box.exists("started"));
      child.kill("SIGINT");
      const { exitCode, result } = await ended;
      expect([exitCode, result.usage.totalTokens, result.cleanup.verified]).toEqual([
        24,
        1050,
        true,
      ]);
      expect(result.terminal.signal).not.toBe("SIGKILL");
      expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
    });

    test("SIGKILL to prose leaves nothing either", async () => {
      using subject = rehearse(LONG_COMMAND);
      const { child } = subject.start("--sandbox");
      await until(() => subject.box.exists("started"));
      expect(subject.box.processes().length).toBeGreaterThan(2);
      child.kill("SIGKILL");
      await until(() => Bun.deepEquals(subject.box.leftovers(), NOTHING_LEFT));
    });
  });
}
