// End-to-end cases that hold for Prime and OMP alike.
import { expect, test } from "bun:test";
import { join } from "node:path";
import type { RunResult } from "../../../src/contract/result.ts";
import { KERNEL, NOTHING_LEFT, type Scratch, until } from "../../support/scratch.ts";
import { inOrder, type ModelRequest, startScriptedModel } from "../../support/scripted-model.ts";

export const KEY = "sk-selected-0123456789";
export const ANSWER = { text: "Done." };
const REJECTED_KEY_LIMIT_MS = 5000;

/** An option that is undefined is left out. */
export function argsFor(harness: string) {
  return (
    box: Scratch,
    server?: { url: string },
    more: Record<string, string | undefined> = {},
  ) => {
    const options = {
      ...{ harness, access: "full", "auth-profile": "openai", model: "local/org/my-model:8b" },
      ...{ "provider-url": server?.url, kernel: box.kernel, output: "json", ...more },
    };
    const words = Object.entries(options).flatMap(([name, value]) =>
      value ? [`--${name}`, value] : [],
    );
    box.write("hello.prose.md", "");
    return [...words, "run", "hello.prose.md"];
  };
}

export function warningCodes({ warnings }: RunResult) {
  return warnings.map(({ code }) => code);
}

/** A login whose models go to `url`. */
export function plantLogin(harness: "prime" | "omp", box: Scratch, url: string) {
  const provider = { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "stored-login" };
  const models = { providers: { local: { ...provider, models: [{ id: "org/my-model:8b" }] } } };
  const write = (name: string, value: object) =>
    box.write(join(box.home, `.${harness}/agent`, name), JSON.stringify(value));
  write(harness === "omp" ? "models.yml" : "models.json", models);
  write("auth.json", { local: { type: "api_key", key: "stored-login" } });
}

/** With what a harness might take for front matter, a template, an import or a comment. */
const ENTRY = `---
name: probe
enabled: false
---

${KERNEL}
|a|b|
|---|---|
|{{x}}|{{#if y}}|

You **MUST NOT** skip @guide.md -> ... <!-- a note --> <!--> <!-- never closed`;

/** Writes a kernel with a library, and gives the whole text that a model should be told. */
export function writeLibrary(box: Scratch) {
  const directory = join(box.root, "ma bibliothèque");
  box.write(join(directory, "SKILL.md"), ENTRY);
  const guide = box.write(join(directory, "guide.md"), "GUIDANCE");
  const line = `The text above is the entry to a library of files. Its relative paths and links start in this directory: ${directory}`;
  return { directory, guide, instructions: `${ENTRY}\n\n${line}` };
}

export function countInSystem({ system }: ModelRequest, text: string) {
  return system.join("\n").split(text).length - 1;
}

/** `store` is the harness's directory in a workspace. */
export function sharedCases(harness: "prime" | "omp", createScratch: () => Scratch, store: string) {
  const args = argsFor(harness);

  test("runs tools for a local model of any name, and keeps ambient files and logins out", async () => {
    using box = createScratch();
    using model = startScriptedModel(
      inOrder(
        { shell: "echo $OPENAI_API_KEY > out.txt" },
        { shell: "false" },
        { text: `Saw ${KEY}` },
      ),
    );
    using silent = startScriptedModel(inOrder(ANSWER));
    plantLogin(harness, box, silent.url);
    const planted = [
      "AGENTS.md",
      "CLAUDE.md",
      ".agents/AGENTS.md",
      ".github/copilot-instructions.md",
    ];
    for (const name of ["SYSTEM.md", "APPEND_SYSTEM.md", "AGENTS.md"]) {
      planted.push(join(store, name), join(box.home, `.${harness}/agent`, name));
    }
    for (const path of planted) box.write(path, "PLANTED");
    const log = join(box.root, "native.jsonl");

    const { json } = await box.prose(args(box, model, { "native-log": log }));
    expect(json).toMatchObject({
      runnerExitCode: 0,
      adapter: { id: `${harness}/rpc` },
      output: { text: "Saw [REDACTED]" },
      tools: { calls: 2, failed: 1 },
      usage: { inputTokens: 3000, outputTokens: 150, cost: null },
      warnings: [{ code: "FILE_LEFT_OUT" }],
    });
    expect(box.read("out.txt")).toStartWith("prose-run-");
    expect(model.requests).toHaveLength(3);
    const [first] = model.requests;
    expect(first).toMatchObject({ model: "org/my-model:8b", credentials: [KEY] });
    expect(first?.system.join()).toContain(KERNEL.trimEnd());
    expect(first?.raw).not.toContain("PLANTED");
    expect(silent.requests).toEqual([]);
    expect(box.read(log)).toContain('"message_end"');
    expect(box.read(log)).not.toMatch(/sk-selected|"message_update"/);
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("the login uses the store in HOME, and gets no provider variable", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder({ shell: "env" }, ANSWER));
    plantLogin(harness, box, model.url);
    const login = { "auth-profile": `${harness}-harness-login` };
    const { json } = await box.prose(args(box, undefined, login));
    expect([json.runnerExitCode, warningCodes(json)]).toEqual([0, ["KEY_NOT_USED"]]);
    expect(model.requests[1]?.credentials).toEqual(["stored-login"]);
    const [variables = ""] = model.requests[1]?.toolResults ?? [];
    expect(variables).toContain("HOME=");
    expect(variables).not.toContain(KEY);
    expect(variables.includes("PRIME_AGENT_TELEMETRY=0")).toBe(harness === "prime");
  });

  test("sends no task to a model that only resembles the one asked for", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder(ANSWER));
    const { json } = await box.prose(args(box, model, { model: "openai/gpt-4.1-min" }));
    expect(json.error.code).toBe("HARNESS_FAILED");
    expect(json.error.details.reason).toMatch(/(selected|Did you mean) openai\/gpt-4.1-mini/);
    expect(model.requests).toEqual([]);
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("a rejected key ends the run at once", async () => {
    using box = createScratch();
    let rejectedAt = 0;
    using model = startScriptedModel(() => {
      rejectedAt ||= Date.now();
      return { status: 401, text: "Incorrect API key" };
    });
    const { json } = await box.prose(args(box, model));
    expect(Date.now() - rejectedAt).toBeLessThan(REJECTED_KEY_LIMIT_MS);
    expect(json.error).toMatchObject({ code: "HARNESS_NEEDS_AUTH", details: { httpStatus: 401 } });
    expect(json.error.details.reason).toContain("Incorrect API key");
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("--max-cost stops a model of the catalog midway", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder({ shell: "sleep 0.2" }));
    const { json } = await box.prose(
      args(box, model, { model: "openai/gpt-4.1", "max-cost": "0.004" }),
    );
    expect(json.error).toMatchObject({ code: "BUDGET_EXCEEDED", details: { cap: "--max-cost" } });
    expect(json.usage.cost).toBeCloseTo(0.0048, 6);
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("a dry run knows, as a run does, which models --max-cost can stop", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder(ANSWER));
    const capped = (name: string) => args(box, model, { model: name, "max-cost": "1" });
    const unpriced = await box.prose(["--dry-run", ...capped("local/unpriced")]);
    const run = await box.prose(capped("local/unpriced"));
    expect([unpriced.exitCode, run.exitCode]).toEqual([2, 2]);
    expect(unpriced.json.details.reason).toBe(run.json.details.reason);
    expect((await box.prose(["--dry-run", ...capped("openai/gpt-4.1")])).json.readiness).toBe(
      "ready",
    );
    expect(model.requests).toEqual([]);
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("cancelling ends a running command, and leaves nothing", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder({ shell: "touch started; sleep 600" }));
    const { child, finished } = box.start(args(box, model));
    await until(() => box.exists("started"));
    child.kill("SIGINT");
    expect((await finished).json.error.code).toBe("CANCELLED");
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });
}
