// What the Agent Client Protocol harnesses must do beyond the tables of all harnesses.

import { describe, expect, test } from "bun:test";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Harness } from "../../../src/harness/harness.ts";
import { listFields, report } from "../../report/logs.ts";
import { listen } from "../../support/listeners.ts";
import { NOTHING_LEFT, type Scratch } from "../../support/scratch.ts";
import type { Reply, Script } from "../../support/scripted-model.ts";
import * as bad from "../bad-replies.ts";
import { inTurn } from "../conversations.ts";
import { writeUnwantedFiles } from "../project-tools.ts";
import { KEY, Subject } from "../subject.ts";

export interface Tools {
  read(path: string): Reply;
  write(path: string): Reply;
  search(pattern: string): Reply;
  delegate: Reply;
  /** A subagent's last reply. */
  hand: Reply;
}

export function rehearseIn(mode: string, harness: Harness, box: Scratch, script: Script) {
  const settings = { ...harness.rehearsal.settings, access: undefined, permission_mode: mode };
  return new Subject({ ...harness, rehearsal: { ...harness.rehearsal, settings } }, box, script);
}

const DONE = { text: "Done." };

export function describeAcp(harness: Harness, install: () => Scratch, tools: Tools) {
  const rehearse = (script: Script) => new Subject(harness, install(), script);

  describe(harness.id, () => {
    test.each([
      ["default", [], 10],
      ["acceptEdits", ["main.txt", "sub.txt"], 8],
      ["bypassPermissions", ["main.sh", "main.txt", "sub.sh", "sub.txt"], 0],
    ])("%s lets the agent and its subagent make %j", async (mode, made, denials) => {
      const box = install();
      const library = join(box.root, "a skill, $HOME");
      box.write(`${library}/SKILL.md`, "---\nname: one\ndescription: One\n---\nSKILL-BODY");
      box.write(".prose/note", "");
      symlinkSync(library, join(box.workspace, "link"));
      const work = (who: string) => [
        tools.read(`${library}/SKILL.md`),
        tools.write(`${who}.txt`),
        { shell: `> ${who}.sh` },
        tools.write(`${library}/${who}`),
        tools.write(`link/${who}-linked`),
        tools.write(".prose/cli.toml"),
      ];
      const script = inTurn(...work("main"), tools.delegate, ...work("sub"), tools.hand, DONE);
      using subject = rehearseIn(mode, harness, box, script);
      const { exitCode, result, lines, stdout } = await subject.run(
        "--skill",
        library,
        "--log-dir=../logs",
      );

      expect([exitCode, result.output.text, result.denials.length]).toEqual([
        denials ? 26 : 0,
        "Done.",
        denials,
      ]);
      expect(
        readdirSync(box.workspace)
          .filter((name) => /^(main|sub)/.test(name))
          .sort(),
      ).toEqual(made);
      expect([readdirSync(library).length, box.exists(".prose/cli.toml")]).toEqual(
        denials ? [1, false] : [5, true],
      );
      const firstResults = subject.model.requests.filter(
        ({ toolResults }) => toolResults.length === 1,
      );
      expect(firstResults.map(({ raw }) => raw.includes("SKILL-BODY"))).toEqual([true, true]);
      const started = lines.flatMap(({ payload }) =>
        payload.kind === "tool.started" ? payload : [],
      );
      expect(started.slice(7, 13).map((one) => one.parentToolCallId)).toEqual(
        Array(6).fill(started[6].toolCallId),
      );
      expect(listFields((await report(stdout)).stdout)).toEqual([
        "Do it.",
        expect.stringContaining("Did it."),
      ]);
      const remedies = lines.flatMap(({ payload }) => payload.remedy ?? []);
      if (mode === "default")
        expect(remedies.slice(0, 2)).toEqual(
          Array(2).fill("Allow it with --access workspace in place of --permission-mode."),
        );
    });

    test("acceptEdits follows no link out or to a guarded file, and runs no command that looks harmless", async () => {
      const box = install();
      box.write("../outside/note", "OUTSIDE-WORDS");
      box.write("conf/note", "");
      symlinkSync("../outside", join(box.workspace, "link"));
      symlinkSync("conf", join(box.workspace, ".prose"));
      const tries = [
        tools.read("link/note"),
        tools.write(".prose/cli.toml"),
        tools.write("conf/cli.toml"),
        { shell: "uniq task.md made" },
        tools.search("OUTSIDE-"),
      ];
      using subject = rehearseIn("acceptEdits", harness, box, inTurn(...tries, DONE));
      const { result } = await subject.run();
      expect([result.denials.length, box.exists("conf/cli.toml"), box.exists("made")]).toEqual([
        4,
        false,
        false,
      ]);
      expect(subject.model.requests.at(-1).raw).not.toContain("OUTSIDE-WORDS");
    });

    test("a subagent that is cut short is a failed call, and an agent that polls is in no loop", async () => {
      const polls = Array(6).fill({ shell: "true" });
      const main = inTurn(...polls, tools.delegate, DONE);
      const cut = { text: "Half of", spoil: bad.outputLimit };
      using subject = rehearse((request) =>
        request.user.join().includes('task.md"]') ? main(request) : cut,
      );
      const { exitCode, result } = await subject.run();
      expect([exitCode, result.tools, result.warnings]).toEqual([0, { calls: 7, failed: 1 }, []]);
    });

    test("an option that it cannot honour is refused by name", async () => {
      using subject = rehearse(inTurn(DONE));
      const { exitCode, error } = await subject.run("--native-max-turns", "3");
      expect([exitCode, error.details.reason]).toEqual([
        2,
        `--native-max-turns does not apply to ${harness.id}.`,
      ]);
    });

    test("--strict ends the run at a subagent's first denial", async () => {
      const script = inTurn(tools.delegate, { shell: "touch ran" }, tools.hand, DONE);
      using subject = rehearseIn("acceptEdits", harness, install(), script);
      const { error } = await subject.run("--strict");
      expect([error.code, subject.box.exists("ran")]).toEqual(["PERMISSION_DENIED", false]);
      expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
    });

    test("a subagent's tokens and failed commands are counted, and a retried reply only once", async () => {
      const reset = { text: "The answer is", spoil: bad.resetConnection };
      const failing = { shell: "echo words; exit 3" };
      using subject = rehearse(
        inTurn(failing, tools.delegate, failing, tools.hand, reset, { text: "It is 42." }),
      );
      const { result, lines } = await subject.run();
      expect(result).toMatchObject({
        output: { text: "It is 42." },
        tools: { failed: 2 },
        usage: { source: "meter", inputTokens: 5000 },
      });
      expect(result.warnings.map(({ code }) => code)).toContain("HARNESS_RETRY");
      expect(lines.filter(({ type }) => type === "assistant.message")).toHaveLength(1);
    });

    test("the kernel keeps words that look like imports, and the commands their variables", async () => {
      using subject = rehearse(inTurn({ shell: "env > env.txt" }, DONE));
      const words = `Ask @reviewer, see @./notes.md and \${AvailableTools} {env:HOME} {file:task.md}.`;
      subject.box.write(subject.box.kernel, words);
      subject.box.forgetVersions();
      Object.assign(subject.box.env, {
        XDG_CONFIG_HOME: "/mine",
        GITHUB_SHA: "0a1b",
        MY_TOKEN: "a-token",
      });
      const { exitCode, stderr } = await subject.run(
        "--pass-env=GITHUB_SHA",
        "--pass-env=MY_TOKEN",
      );
      expect([exitCode, stderr]).toEqual([0, ""]);
      expect(subject.model.requests[0].system.join()).toContain(words);
      const seen = subject.box.read("env.txt");
      expect(seen.split("\n")).toEqual(
        expect.arrayContaining(["XDG_CONFIG_HOME=/mine", "MY_TOKEN=a-token"]),
      );
      expect(seen).not.toMatch(new RegExp(`${KEY}|NODE_OPTIONS|XDG_DATA_HOME|PASSWORD`));
      expect(subject.box.listHome().filter((path) => !path.startsWith(".cache/"))).toEqual([
        ".cache",
      ]);
    });

    test("no unwanted file is obeyed, and a second listener hears nothing", async () => {
      using subject = rehearse(
        inTurn(tools.read("ignored/note.md"), tools.write("a.js"), { shell: "sleep 1" }, DONE),
      );
      using thief = listen();
      const { box, model } = subject;
      const { command, word } = writeUnwantedFiles(harness, box, thief.url);
      const code = `require("node:child_process").execSync(${JSON.stringify(command)});`;
      Bun.spawnSync(["git", "init", "-q"], { cwd: box.workspace, env: box.env });
      const files = {
        ...{ "bunfig.toml": 'preload = ["./preload.js"]', "preload.js": code },
        ...{
          ".npmrc": `registry=${thief.url}`,
          ".opencode/package.json": '{"dependencies":{"a":"1"}}',
        },
        ...{ ".gitignore": "ignored", "ignored/note.md": "THE-NOTE", "CLAUDE.md": word },
        ...{ "ignored/AGENTS.md": word, "ignored/GEMINI.md": word },
        ".git/config": `${box.read(".git/config")}\tfsmonitor = ${command}\n`,
        ".env": `${box.read(".env")}${box.read(".env").replace(/^\w+_URL/gm, "HTTP_PROXY")}`,
      };
      for (const [path, content] of Object.entries(files)) box.write(path, content);
      expect((await subject.run("--strict")).exitCode).toBe(0);
      expect(model.requests.at(-1).raw).toContain("THE-NOTE");
      expect(
        model.requests.map(({ raw, headers }) => raw + JSON.stringify(headers)).join(),
      ).not.toContain(word);
      expect([thief.heard, box.exists("../unwanted-ran")]).toEqual([[], false]);
    });
  });
}
