import { expect, test } from "bun:test";
import { CODEX_SUCCEEDS } from "../harness/codex/fake.ts";
import { fakeRig } from "../support/rigs.ts";

test.each([
  ["CONFIG_INVALID", ["--native-log", "nowhere/log.jsonl"], {}],
  ["CONFIG_INVALID", ["--output-contract", "image-envelope"], {}],
  ["TRANSPORT_UNSUPPORTED", ["--transport", "rpc"], {}],
  ["TRANSPORT_UNSUPPORTED", ["--harness", "openprose", "--transport", "rpc"], {}],
  ["IMAGE_TOO_LARGE", ["--kernel", "large.md"], {}],
  ["RECURSIVE_INVOCATION", [], { OPENPROSE_RECURSION_TOKEN: "inside" }],
  ["HARNESS_NEEDS_AUTH", [], { OPENAI_API_KEY: "" }],
])("a run, a dry run and the doctor all give %s for %j %j", async (code, options, env) => {
  using rig = fakeRig("codex", CODEX_SUCCEEDS);
  rig.write("large.md", "x".repeat(200_000));
  const run = await rig.run(options, { env });
  const dry = await rig.run(["--dry-run", ...options], { env });
  const doctor = await rig.prose([...options, "cli", "doctor", "--json"], { env });
  const codes = [run.code, dry.code ?? dry.result.blockingError.code, doctor.json.problems[0].code];
  expect(codes).toEqual([code, code, code]);
  expect([dry.exitCode, doctor.exitCode]).toEqual([run.exitCode, run.exitCode]);
});

test("the doctor goes on after a problem, and judges the published kernel without it", async () => {
  using rig = fakeRig("codex", CODEX_SUCCEEDS);
  const options = ["--native-log", "nowhere/log.jsonl", "--output-contract", "image-envelope"];
  const env = { PROSE_KERNEL: undefined, OPENAI_API_KEY: "" };
  const { json } = await rig.prose([...options, "cli", "doctor", "--json"], { env });
  expect(json.problems.map(({ code, details }) => details.source ?? code)).toEqual([
    "--native-log",
    "--output-contract",
    "HARNESS_NEEDS_AUTH",
  ]);
});
