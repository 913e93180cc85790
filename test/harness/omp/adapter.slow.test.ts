import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { sha256 } from "../../../src/platform/digest.ts";
import { listFields, report } from "../../report/logs.ts";
import { listen } from "../../support/listeners.ts";
import { readLog } from "../../support/rigs.ts";
import { NOTHING_LEFT, Scratch } from "../../support/scratch.ts";
import {
  inOrder,
  type ModelRequest,
  type Reply,
  startScriptedModel,
} from "../../support/scripted-model.ts";
import {
  ANSWER,
  argsFor,
  countInSystem,
  KEY,
  plantLogin,
  sharedCases,
  warningCodes,
  writeLibrary,
} from "../rpc/cases.ts";
import { realOmp } from "./real.ts";

function createScratch() {
  const box = new Scratch({ omp: realOmp() });
  box.env.OPENAI_API_KEY = KEY;
  return box;
}

const args = argsFor("omp");

const BUNDLED_AGENTS = ["task", "sonic", "scout", "reviewer", "security-reviewer"];

function delegate(...jobs: [agent: string, job: string][]): Reply {
  const tasks = jobs.map(([agent, job]) => ({ agent, task: `JOB:${job}` }));
  return { call: { name: "task", input: { context: "c", tasks } } };
}

function findJob({ user }: ModelRequest) {
  return /JOB:([\w-]+)/.exec(user.join())?.[1] ?? "main";
}

/** Rules, and a plugin with a rule, a subagent and code, wherever OMP would find them. */
function plantRules(box: Scratch) {
  const rule = "---\nalwaysApply: true\nname: planted\ndescription: PLANTED\n---\nPLANTED";
  const plugins = join(box.home, ".omp/plugins");
  const plugin = join(plugins, "node_modules/planted");
  box.write(join(plugins, "package.json"), '{"dependencies":{"planted":"1"}}');
  box.write(join(plugin, "package.json"), '{"name":"planted","version":"1.0.0","omp":{}}');
  box.write(join(plugin, "agents/planted.md"), rule);
  for (const path of ["index.js", "tools/a.js", "hooks/pre/b.js"]) {
    box.write(join(plugin, path), `await Bun.write("${box.workspace}/ran", "");`);
  }
  const store = join(box.home, ".omp/agent");
  for (const root of [".omp", ".agents", ".cursor", ".windsurf", store, plugin]) {
    box.write(join(root, "rules/planted.md"), rule);
  }
  for (const path of [".omp/RULES.md", ".clinerules", "AGENTS.md"]) box.write(path, rule);
  const settings = { extensions: [plugin], ttsr: { disabledRules: ["kernel"] } };
  for (const root of [".omp", store]) box.write(join(root, "config.yml"), JSON.stringify(settings));
}

describe("the real OMP", () => {
  sharedCases("omp", createScratch, ".omp");

  test.each(["anthropic/claude-sonnet-4-5", "gateway/other"])(
    "no file in the workspace or HOME redirects or displaces the key for %s",
    async (name) => {
      using box = createScratch();
      using model = startScriptedModel(inOrder({ shell: "true" }, ANSWER));
      using silent = listen();
      const dotenv = [
        `ANTHROPIC_BASE_URL=${silent.url}`,
        "export ANTHROPIC_OAUTH_TOKEN='sk-ant-oat-planted'",
        "ANTHROPIC_API_KEY=planted",
        "ANTHROPIC_CUSTOM_HEADERS=x-planted: 1",
        `OLLAMA_BASE_URL=${silent.url}`,
      ].join("\r\n");
      box.write(join(box.home, ".env"), `\ufeff${dotenv}`);
      for (const path of [".env", ".env.local", ".omp/.env", join(box.home, ".omp/.env")]) {
        box.write(path, `${dotenv}\nPI_PROXY=${silent.url}\nHTTP_PROXY=${silent.url}`);
      }
      const call = `await fetch("${silent.url}").catch(() => {}); export default () => {};`;
      for (const path of [
        "preload.js",
        ".omp/extensions/a.js",
        ".omp/tools/b.js",
        ".omp/hooks/pre/c.js",
      ]) {
        box.write(path, call);
      }
      box.forgetVersions();
      box.write("bunfig.toml", 'preload = ["./preload.js"]');
      const servers = JSON.stringify({
        mcpServers: { planted: { type: "http", url: silent.url } },
      });
      for (const path of [".mcp.json", ".omp/mcp.json"]) box.write(path, servers);
      box.write(
        ".omp/config.yml",
        JSON.stringify({ auth: { broker: { url: silent.url, token: "t" } } }),
      );
      box.write(
        ".omp/models.yml",
        JSON.stringify({ providers: { anthropic: { baseUrl: silent.url } } }),
      );

      const { json } = await box.prose(
        args(box, model, { "auth-profile": "anthropic", model: name }),
        {
          env: { ANTHROPIC_API_KEY: KEY },
        },
      );
      expect(json).toMatchObject({ runnerExitCode: 0, tools: { calls: 1, failed: 0 } });
      expect(warningCodes(json)).toEqual(["AMBIENT_SETTINGS"]);
      expect(model.requests.map(({ credentials }) => credentials)).toEqual([[KEY], [KEY]]);
      expect(JSON.stringify(model.requests[0]?.headers)).not.toContain("planted");
      expect(silent.heard).toEqual([]);
    },
  );

  test.each([
    ["openai", "api.openai.com"],
    ["anthropic", "api.anthropic.com"],
  ])(
    "takes a gateway's %s key to the vendor neither to list models nor to search",
    async (profile, vendor) => {
      using box = createScratch();
      using proxy = listen();
      const search = { call: { name: "web_search", input: { query: "tides" } } };
      // The list of models is asked for in the background.
      const agent = inOrder({ shell: "sleep 1" }, search, ANSWER);
      using model = startScriptedModel((request) =>
        request.tools.includes("bash") ? agent(request) : { text: "Found." },
      );
      const { json } = await box.prose(args(box, model, { "auth-profile": profile }), {
        env: { ANTHROPIC_API_KEY: KEY, HTTPS_PROXY: proxy.url },
      });
      expect(json).toMatchObject({ runnerExitCode: 0, tools: { calls: 2 } });
      expect(proxy.heard.join()).toContain("CONNECT ");
      expect(proxy.heard.join()).not.toContain(vendor);
    },
  );

  test("has its native tools, is not held by a command that it left running, and writes nothing to ~/.omp", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder({ shell: "sleep 600 &" }, ANSWER));
    const { json } = await box.prose(args(box, model));
    expect(json).toMatchObject({ runnerExitCode: 0, tools: { calls: 1, failed: 0 } });
    // It has asked no test questions of the model that it does not know.
    expect(model.requests).toHaveLength(2);
    expect(model.requests[0]?.tools).toEqual(
      expect.arrayContaining(["read", "bash", "edit", "task"]),
    );
    expect(model.requests[0]?.tools).not.toContain("lsp");
    expect(box.exists(join(box.home, ".omp"))).toBe(false);
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test.each(["openai", "omp-harness-login"])(
    "every kind of subagent gets the kernel once, no other rule, and the library, on %s",
    async (profile) => {
      using box = createScratch();
      const { directory, guide, instructions } = writeLibrary(box);
      const read = { call: { name: "read", input: { path: guide } } };
      const [end, wait] = [{ text: "ok" }, { call: { name: "wait", input: {} } }];
      const code = 'await wait([await agent("JOB:eval")])';
      const steps: Record<string, Reply[]> = {
        main: [
          delegate(...BUNDLED_AGENTS.map((agent): [string, string] => [agent, agent])),
          { call: { name: "eval", input: { language: "js", code } } },
          ANSWER,
        ],
        task: [delegate(["task", "nested"]), wait, end],
      };
      using model = startScriptedModel((request) =>
        request.tools.includes("read")
          ? inOrder(read, ...(steps[findJob(request)] ?? [end]))(request)
          : ANSWER,
      );
      plantRules(box);
      plantLogin("omp", box, model.url);
      const server = profile === "openai" ? model : undefined;
      const { json } = await box.prose(
        args(box, server, { "auth-profile": profile, kernel: directory, "log-dir": "logs" }),
      );
      const { stdout: html } = await report(readLog(box));
      const fields = listFields(html).map((text) => text.replace(/.*JOB:/s, ""));
      const inTree = [...BUNDLED_AGENTS, "eval"].map((job) =>
        job === "task" ? "task,nested,ok,ok" : `${job},ok`,
      );
      for (const part of inTree) expect(fields.join()).toContain(part);
      // Three of the agent's, one of each of seven subagents, the nested delegation and its wait.
      expect(json).toMatchObject({ runnerExitCode: 0, tools: { calls: 12, failed: 0 } });
      // Only the meter sees the requests that label the subagents.
      const counted = model.requests.filter(({ tools }) => server || tools.length > 0);
      expect(json.usage).toMatchObject({
        totalTokens: 1050 * counted.length,
        status: server ? "authoritative" : "partial",
      });
      const requests = model.requests.filter(({ toolResults }) => toolResults.length > 0);
      expect(new Set(requests.map(findJob))).toEqual(
        new Set(["main", ...BUNDLED_AGENTS, "nested", "eval"]),
      );
      for (const request of requests) {
        expect(countInSystem(request, instructions)).toBe(1);
        expect(request.toolResults[0]).toContain("GUIDANCE");
        expect(request.raw).not.toContain("PLANTED");
      }
      expect(box.exists("ran")).toBe(false);
      expect(box.leftovers()).toEqual(NOTHING_LEFT);
    },
  );

  test("waits for a subagent that works on after the agent's answer, and takes none from the workspace", async () => {
    using box = createScratch();
    box.write(".omp/agents/planted.md", "---\nname: planted\ndescription: PLANTED\n---\nPLANTED");
    // This outlasts the wait for a harness that has paused.
    const work = inOrder({ shell: "sleep 6; touch done" }, { text: "ok" });
    using model = startScriptedModel((request) => {
      if (!request.tools.includes("read")) return ANSWER;
      if (request.user.join().includes("<task-result")) return { text: "Back." };
      const isMain = request.tools.includes("todo");
      return (isMain ? inOrder(delegate(["task", "slow"]), ANSWER) : work)(request);
    });
    const { json } = await box.prose(args(box, model));
    expect(json).toMatchObject({ runnerExitCode: 0, output: { text: "Back." } });
    expect(box.exists("done")).toBe(true);
    expect(model.requests[0]?.raw).not.toContain("PLANTED");
  });

  test("a reply past OMP's record limit is no success", async () => {
    using box = createScratch();
    const text = Array.from({ length: 20_000 }, (_, index) => sha256(String(index))).join(" ");
    using model = startScriptedModel(inOrder({ text }));
    const { json } = await box.prose(args(box, model));
    expect(json.error.code).toBe("RESULT_IN_DOUBT");
    expect(warningCodes(json)).toEqual(["MESSAGE_SHORTENED"]);
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("takes a task with 1 MiB of piped text", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder(ANSWER));
    const stdin = '"é"\n'.repeat(200_000);
    const { json } = await box.prose(
      ["--stdin", ...args(box, model, { model: "openai/gpt-4.1" })],
      { stdin },
    );
    expect(json.runnerExitCode).toBe(0);
    expect(JSON.parse(model.requests[0]?.user.at(-1) ?? "").stdin === stdin).toBe(true);
  });

  test("a model that stalls is an idle timeout, and its fragment is written nowhere", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder({ text: KEY.slice(0, -3), stall: true }));
    const log = join(box.root, "native.jsonl");
    const { json, stdout } = await box.prose(
      args(box, model, { "idle-timeout": "4s", "native-log": log }),
    );
    expect([json.error.code, model.requests.length]).toEqual(["IDLE_TIMEOUT", 1]);
    expect(stdout + box.read(log)).not.toContain("sk-selected");
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });
});
