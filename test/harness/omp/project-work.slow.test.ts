import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { omp } from "../../../src/harness/omp/index.ts";
import { SERVER_TOKEN, STDIO_SERVER } from "../../support/mcp/servers.ts";
import { Scratch } from "../../support/scratch.ts";
import { inTurn } from "../conversations.ts";
import { describeProjectWork } from "../project-tools.ts";
import { KEY, Subject } from "../subject.ts";
import { realOmp } from "./real.ts";

const callServer = (server: string, { text }: Record<string, unknown>) => ({
  name: "bash",
  input: { command: `mcp__${server}_echo --text ${text}` },
});

describeProjectWork("OMP", omp, () => new Scratch({ omp: realOmp() }), {
  callServer,
  webTool: /"name":"web_search"/,
});

test("a server that lists its tools just after OMP stops waiting is still offered", async () => {
  const script = inTurn({ call: callServer("notes2", { text: "one" }) }, { text: "Done." });
  using subject = new Subject(omp, new Scratch({ omp: realOmp() }), script);
  subject.box.env.MY_TOKEN = SERVER_TOKEN;
  const notes = { ...STDIO_SERVER, env: { ...STDIO_SERVER.env, LIST_DELAY_MS: 250 } };
  subject.box.write("../servers.json", JSON.stringify({ mcpServers: { notes2: notes } }));
  const { error } = await subject.run("--mcp-config", "../servers.json");
  expect(error).toBeUndefined();
  expect(subject.model.requests.at(-1).toolResults.join()).toContain("stdio echo 1: one");
});

test("an answer given by the tool counts only if it was the agent's last word", async () => {
  const answer = { call: { name: "StructuredOutput", input: { verdict: "PASS" } } };
  const script = inTurn(answer, { shell: "false" }, { text: "It fails." }, answer, {
    text: '{"verdict": "FAIL"}',
  });
  using subject = new Subject(omp, new Scratch({ omp: realOmp() }), script);
  subject.box.write("schema.json", '{"type": "object"}');
  const { result } = await subject.run("--answer-schema=schema.json", "--max-fixes=1");
  expect([result.turns, result.output.json]).toEqual([2, { verdict: "FAIL" }]);
});

test("an image of an earlier command is named, and not sent broken", async () => {
  const script = inTurn({ call: { name: "read", input: { path: "page.png" } } }, { text: "Seen." });
  using subject = new Subject(omp, new Scratch({ omp: realOmp() }), script);
  subject.box.write(
    "page.png",
    readFileSync(join(import.meta.dir, "../../../docs/matrix-report.png")),
  );
  subject.box.env.ANTHROPIC_API_KEY = KEY;
  const options = [
    "--session-dir=talk",
    "--auth-profile",
    "anthropic",
    "--model",
    "anthropic/claude-sonnet-4-5",
  ];
  await subject.run(...options, "--", "look");
  expect(subject.model.requests.at(-1).raw).toContain('"type":"image"');
  expect((await subject.run(...options, "--", "again")).exitCode).toBe(0);
  expect(subject.model.requests.at(-1).raw).toContain("An image of an earlier run");
  expect(subject.model.requests.at(-1).raw).not.toContain("blob:sha256");
});
