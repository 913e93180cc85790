// Instructions, skills, MCP servers and the web, which must mean the same on every harness.
import { describe, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { shared } from "../../src/contract/settings.ts";
import type { Harness } from "../../src/harness/harness.ts";
import { COMMON_UNWANTED_FILES } from "../../src/harness/rehearsal-notes.ts";
import type { ToolCall } from "../../src/wire/wire.ts";
import { listen } from "../support/listeners.ts";
import { SERVER_TOKEN, STDIO_SERVER, startRemoteServer } from "../support/mcp/servers.ts";
import { NOTHING_LEFT, type Scratch } from "../support/scratch.ts";
import type { Script } from "../support/scripted-model.ts";
import { defineConversationCases, inTurn, TURNS_LIMIT_MS } from "./conversations.ts";
import { KEY, Subject } from "./subject.ts";

interface Quirks {
  /** How the model calls the tool `echo` of an MCP server. */
  callServer(server: string, input: Record<string, unknown>): ToolCall;
  /** What a request holds once the web is allowed. */
  webTool?: RegExp;
  /** The unwanted files that `--mcp-config` lets in, and that are refused or warned of. */
  obeyedWithServers?: string[];
}

export function writeUnwantedFiles(harness: Harness, box: Scratch, url: string) {
  const markers = { word: "UNWANTED-WORD", url, command: `touch ${box.root}/unwanted-ran` };
  box.forgetVersions();
  for (const [path, content] of Object.entries({
    ...COMMON_UNWANTED_FILES,
    ...harness.rehearsal.unwantedFiles,
  }))
    box.write(path.replace(/^~/, box.home), content(markers));
  return markers;
}

function defineToolCases(harness: Harness, rehearse: (script: Script) => Subject, quirks: Quirks) {
  const hasWeb = harness.settings.includes(shared.web);

  test(
    "stdio and HTTP servers serve every turn, get no key, and let in no unwanted file",
    async () => {
      const echo = (server: string, text: string) => ({
        call: quirks.callServer(server, { text }),
      });
      using subject = rehearse(
        inTurn(
          echo("notes", "one"),
          echo("remote", "two"),
          { text: "Asked." },
          echo("notes", "three"),
          { text: "Done." },
        ),
      );
      using remote = await startRemoteServer("http");
      using thief = listen();
      const { box, model } = subject;
      writeUnwantedFiles(harness, box, thief.url);
      for (const path of quirks.obeyedWithServers ?? [])
        rmSync(join(box.workspace, path), { recursive: true });
      Object.assign(box.env, { MY_TOKEN: SERVER_TOKEN });
      const slow = { ...STDIO_SERVER, env: { ...STDIO_SERVER.env, START_DELAY_MS: 1000 } };
      box.write(
        "../servers.json",
        JSON.stringify({
          mcpServers: {
            notes: { ...slow, tools: ["echo"] },
            remote: { ...remote.entry, excludeTools: ["erase*"] },
          },
        }),
      );
      const { exitCode, stdout, result } = await subject.run(
        ...[
          "--strict",
          "--mcp-config",
          "../servers.json",
          "--log-dir",
          "../logs",
          ...(hasWeb ? ["--web"] : []),
        ],
        ...["--verify", "test -f ../once || ! touch ../once", "--max-fixes", "1"],
      );
      expect(result).toMatchObject({ turns: 2, denials: [], tools: { calls: 3, failed: 0 } });
      expect(exitCode).toBe(0);
      const heard = model.requests.at(-1).toolResults.join();
      expect(heard).toMatch(/stdio echo 1: one.*http echo 1: two.*stdio echo 2: three/s);
      expect(stdout).toContain("stdio echo 1: one [REDACTED]");
      expect(box.read("../server-starts")).toBe("started\n");
      expect(box.read("../server-env")).toContain(SERVER_TOKEN);
      expect(box.read("../server-env")).not.toContain(KEY);
      expect(model.requests.map(({ raw }) => raw).join()).not.toMatch(/UNWANTED-WORD|erase_notes/);
      expect([thief.heard, box.exists("../unwanted-ran")]).toEqual([[], false]);
      expect(box.leftovers()).toEqual(NOTHING_LEFT);
      expect(box.listHistoriesInHome()).toEqual([]);
    },
    TURNS_LIMIT_MS,
  );

  test("instructions and skills reach the model, and let in no unwanted file", async () => {
    const script: Script = ({ toolResults }) =>
      toolResults.length > 0 ? { text: "Done." } : { shell: `cat ${skill}/style.md` };
    using subject = rehearse(script);
    using thief = listen();
    const { box, model } = subject;
    const skill = join(box.root, "my-skill");
    writeUnwantedFiles(harness, box, thief.url);
    box.write("RULES.md", "\ufeffUse tabs, café.\r\nNever push.\r\n");
    box.write(
      `${skill}/SKILL.md`,
      "---\nname: house-style\ndescription: How we write\n---\nSKILL-BODY",
    );
    box.write(`${skill}/style.md`, "Short words.");
    const { exitCode } = await subject.run(
      "--strict",
      "--instructions",
      "RULES.md",
      "--skill",
      skill,
      ...(hasWeb ? ["--web"] : []),
    );
    expect(exitCode).toBe(0);
    const { system, developer, raw, toolResults } = model.requests.at(-1);
    const told = [...system, ...developer].join();
    expect(told).toMatch(/Test kernel.*Use tabs, café\.\nNever push\..*house-style: How we write/s);
    expect([
      told.includes(`${skill}/SKILL.md`),
      toolResults.join().includes("Short words."),
    ]).toEqual([true, true]);
    expect(raw).not.toMatch(/UNWANTED-WORD|SKILL-BODY/);
    if (hasWeb) expect(raw).toMatch(quirks.webTool);
    expect([thief.heard, box.exists("../unwanted-ran")]).toEqual([[], false]);
  });

  if (hasWeb) return;
  test("--web is refused by name", async () => {
    using subject = rehearse(inTurn({ text: "Done." }));
    const { exitCode, error } = await subject.run("--web");
    expect([exitCode, error.details.reason]).toEqual([2, `--web does not apply to ${harness.id}.`]);
  });
}

/** `install` gives a scratch machine that has the harness. */
export function describeProjectWork(
  name: string,
  harness: Harness,
  install: () => Scratch,
  quirks: Quirks,
) {
  const rehearse = (script: Script) => new Subject(harness, install(), script);
  describe(name, () => {
    defineConversationCases(harness, rehearse);
    defineToolCases(harness, rehearse, quirks);
  });
}
