import { expect, test } from "bun:test";
import { claude } from "../../../src/harness/claude/index.ts";
import { skill } from "../../../src/harness/rehearsal-notes.ts";
import { REPLY_TOKENS } from "../../../src/rehearsal/scripted-model.ts";
import { SERVER_TOKEN, STDIO_SERVER } from "../../support/mcp/servers.ts";
import { dropOldestUnlessAsked } from "../../support/pins.ts";
import { Scratch } from "../../support/scratch.ts";
import { inOrder } from "../../support/scripted-model.ts";
import { inTurn } from "../conversations.ts";
import { describeProjectWork, writeUnwantedFiles } from "../project-tools.ts";
import { callingRig, ON_TOKEN, read, tool, write } from "./calls.ts";
import { claudeRig, realClaude } from "./real.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

for (const version of dropOldestUnlessAsked(CLAUDE_VERSIONS)) {
  describeProjectWork(
    `Claude Code ${version}`,
    claude,
    () => new Scratch({ claude: realClaude(version) }),
    {
      callServer: (server, input) => ({ name: `mcp__${server}__echo`, input }),
      webTool: /"name":"WebFetch".*"name":"WebSearch"/,
    },
  );
}

// The cases above use the workspace profile. The default one is bare on a key, and whole on a token.
for (const version of dropOldestUnlessAsked(CLAUDE_VERSIONS)) {
  test.each([
    ["a key", {}, []],
    ["a key and --web", {}, ["--web"]],
    ["a token and --web", ON_TOKEN, ["--web"]],
  ])(`Claude Code ${version} on the default profile, with %s`, async (_, env, web) => {
    using rig = callingRig(version);
    const markers = writeUnwantedFiles(claude, rig, "http://127.0.0.1:1");
    rig.write(".claude/agents/unwanted.md", skill(markers));
    rig.write("../home/.claude/skills/unwanted/SKILL.md", skill(markers));
    const { hooks } = JSON.parse(rig.read(".claude/settings.json"));
    rig.write(
      "../home/.claude/settings.json",
      JSON.stringify({ hooks, permissions: { deny: ["Bash(ls *)"] } }),
    );
    const entry = rig.write(
      "../skill/SKILL.md",
      "---\ndescription: How we write\n---\nShort words.",
    );
    rig.write("../servers.json", JSON.stringify({ mcpServers: { notes: STDIO_SERVER } }));
    const calls = [
      ...[tool("mcp__notes__echo", { text: "hi" }), read(entry), "ls ."],
      ...web.map(() => tool("WebSearch", { query: "prose" })),
    ];
    const options = [
      "--mcp-config=../servers.json",
      `--skill=${entry}`,
      "--session-dir=../talk",
      ...web,
    ];
    const { denied } = await rig.attempt(calls, options, {
      env: { ...env, MY_TOKEN: SERVER_TOKEN },
    });
    expect(denied).toEqual(["ls ."]);
    expect(rig.model.requests.at(-1).toolResults.join()).toMatch(/stdio echo 1: hi.*Short words/s);
    expect(rig.model.requests.some(({ tools }) => tools.includes("web_search"))).toBe(
      web.length > 0,
    );
    expect(rig.model.requests.map(({ raw }) => raw).join()).not.toContain("UNWANTED-WORD");
    expect([rig.exists("../unwanted-ran"), rig.exists("../home/.claude/projects")]).toEqual([
      false,
      false,
    ]);
  });

  test(`Claude Code ${version} keeps a subagent's history out of the user's home, and forgets its mode`, async () => {
    const agent = tool("Agent", {
      description: "Sub job",
      prompt: "SUBTASK",
      subagent_type: "general-purpose",
    });
    const [main, subagent] = [
      inOrder(agent, { text: "Done." }),
      inOrder(write("a"), { text: "Done." }),
    ];
    const later = inTurn(write("b"), { text: "Done." });
    using rig = claudeRig((request) => {
      if (request.raw.includes("go-on")) return later(request);
      return (request.user.includes("SUBTASK") ? subagent : main)(request);
    }, version);
    Object.assign(rig.env, ON_TOKEN);
    await rig.run(
      ["--session-dir=../talk", "--permission-mode=bypassPermissions", "--pass-env=IS_SANDBOX"],
      { env: { IS_SANDBOX: "1" } },
    );
    expect(rig.listHistoriesInHome()).toEqual([]);
    const { json } = await rig.prose(["--output=json", "--session-dir=../talk", "--", "go-on"]);
    expect([rig.exists("a"), rig.exists("b"), json.usage.inputTokens]).toEqual([
      true,
      false,
      2 * REPLY_TOKENS.input,
    ]);
    expect(rig.model.requests.at(-1).raw).toContain("Sub job");
  });
}
