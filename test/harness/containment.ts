// What our sandbox must do on every harness, beside keeping the levels of `--access`.
import { describe, expect } from "bun:test";
import { join } from "node:path";
import type { Harness } from "../../src/harness/harness.ts";
import { toolsOf } from "../support/interpreter.ts";
import { sandboxTest as test } from "../support/needs.ts";
import { NOTHING_LEFT, type Scratch, until } from "../support/scratch.ts";
import { inOrder, type Script } from "../support/scripted-model.ts";
import { describeAccess, type Trial, UNNAMED } from "./access.ts";
import { inTurn } from "./conversations.ts";
import { Subject } from "./subject.ts";

const DONE = { text: "Done." };
// OMP's shell has a `setsid` of its own, which starts no process.
const LONG_COMMAND = inOrder({ shell: "/usr/bin/setsid sleep 300 & touch started; sleep 300" });

export function describeContainment(
  name: string,
  harness: Harness,
  install: () => Scratch,
  moreTrials?: Record<string, Trial>,
) {
  describeAccess(name, harness, install, moreTrials);
  const rehearse = (script: Script) => new Subject(harness, install(), script);

  describe(`${name} and --sandbox`, () => {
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

    test("a blocked write and a host that a call fails without are denials, and no more is", async () => {
      const script: Script = (request) =>
        [
          { shell: "cat log; curl -s http://updates.test; true" },
          { shell: "touch ../shown/made" },
          { shell: "curl -fsS http://needed.test" },
          toolsOf(request).write(join(subject.box.root, "shown/more/written"), "x"),
        ][request.toolResults.length] ?? DONE;
      using subject = new Subject(harness, install(), script, UNNAMED);
      const { box } = subject;
      box.write("log", "touch: cannot touch '/etc/x': Read-only file system");
      box.write("../shown/more/note", "");
      const { exitCode, lines } = await subject.run("--access=workspace", "--allow-read=../shown");
      const denials = lines.flatMap(({ payload }) => (payload.remedy ? payload : []));
      expect([exitCode, ...denials]).toMatchObject([
        26,
        { remedy: `Allow it with --allow-write ${box.root}/shown` },
        { remedy: expect.stringContaining("--allow-host needed.test") },
        { message: expect.stringContaining("shown/more/") },
      ]);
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
