// What `run submit` sends, and what it refuses to.
import { expect, test } from "bun:test";
import { sha256 } from "../../src/platform/digest.ts";
import { parseParameters } from "../../src/service/submission.ts";
import { createWorld, failure, PROGRAM, SESSION, SUBMIT, serviceTest } from "./support/world.ts";

const MIB = 1024 * 1024;
const WITH_PARAMETERS = "## Parameters\r\n\r\n- `topic`: what\r\n- `tone` (Optional)\r\n";

serviceTest("every option reaches the body, and the query in its order", async () => {
  using world = await createWorld();
  world.write("my notes é.txt", "\uFEFFline\r\n");
  world.write("inputs.json", '\uFEFF{"b": "overruled", "c": "@kept"}');
  const { exitCode } = await world.json([
    ...[...SUBMIT, "--session", SESSION, "--inputs-file=inputs.json"],
    ...["--input", "b=x=1", "--input", "a=@my notes é.txt", "--model=swift-1"],
    ...["--reasoning-effort=high", "--runtime=standard", "--environment=linux"],
    ...["--repo=o/n@it's/(new)", "--repo=o/m", "--commit-output=o/m@out"],
  ]);
  expect(exitCode).toBe(0);
  const { body, target, headers } = world.service.requests.at(-1);
  expect(body).toBe(
    JSON.stringify({
      content: PROGRAM,
      inputs: { a: "line\r\n", b: "x=1", c: "@kept" },
      model: "swift-1",
      output: { branch: "out", repository: "https://github.com/o/m", type: "commit" },
      reasoning_effort: "high",
      repositories: [
        { branch: "it's/(new)", url: "https://github.com/o/n" },
        { url: "https://github.com/o/m" },
      ],
    }),
  );
  expect(target).toStartWith(
    `/run?live=1&session=${SESSION}&environment=linux&runtime=standard&repositories=%5B%7B%22branch%22%3A%22it%27s%2F%28new%29%22`,
  );
  expect(target).toEndWith("&output_repository=https%3A%2F%2Fgithub.com%2Fo%2Fm");
  expect(headers).toMatchObject({
    "x-session-id": SESSION,
    accept: "text/event-stream",
    "content-type": "application/json",
  });
});

serviceTest(
  "without --yes nothing is sent, and the offered argv sends what was planned",
  async () => {
    using world = await createWorld();
    const words = ["run", "submit", "--input=b=2", "--input=a=1", "--", "-"];
    const options = { stdin: PROGRAM };
    const refused = await world.json(words, options);
    expect(refused).toMatchObject(failure(2, "CONFIRMATION_REQUIRED"));
    const { plannedRequest, confirmArgv, previewArgv } = refused.problem.details;
    expect((await world.envelope(previewArgv, options)).result).toEqual({
      preview: true,
      plannedRequest,
    });
    expect([world.service.runs, world.entries()]).toEqual([[], []]);

    expect((await world.envelope(confirmArgv, options)).exitCode).toBe(0);
    const { body } = world.service.requests.at(-1);
    expect(plannedRequest).toEqual({
      operation: "run.submit",
      method: "POST",
      description: expect.any(String),
      bodySha256: sha256(body),
      bodyBytes: Buffer.byteLength(body),
      effect: "money",
      summary: { inputKeys: ["a", "b"] },
      quote: { hold: { hold_usd: "1.02", hold_cents: 102, ttl_seconds: 900 } },
    });
  },
);

serviceTest("--preview beats --yes, and does without a quote", async () => {
  using world = await createWorld();
  expect((await world.human([...SUBMIT, "--preview"])).stdout).toContain("It holds $1.02");
  world.service.once("GET /run/quote", (x) => x.reply("", 500));
  const { exitCode, result } = await world.json([...SUBMIT, "--preview"]);
  expect([exitCode, result.plannedRequest.quote, world.service.runs]).toEqual([0, undefined, []]);
});

const FILES = {
  "blank.md": " \n",
  "utf16.md": Buffer.from("\uFEFFhi", "utf16le"),
  "large.md": "x".repeat(MIB + 1),
  "full.txt": "x".repeat(MIB),
  "numbers.json": '{"a": 1}',
  "comma.json": '{"a": "1",\n}',
  "curly.json": "{“a”: “1”}",
  "path.json": '{"a": "C:\\Users"}',
  "old-mac.md": WITH_PARAMETERS.replaceAll("\n", "\r"),
  "parameters.md": WITH_PARAMETERS,
};

for (const [words, reason] of [
  [[], "either FILE or --from"],
  [["hello.md", "--from=digest"], "either FILE or --from"],
  [["absent.md"], "absent.md does not exist"],
  [["blank.md"], "empty"],
  [["utf16.md"], "not UTF-8 text: it holds a NUL, as UTF-16 does"],
  [["large.md"], "larger than 1048576 bytes"],
  [["https://example.invalid/p.md"], "cannot be a URL"],
  [["--from=../x"], "--from must be"],
  [["hello.md", "--input=a"], "NAME=VALUE"],
  [["hello.md", "--input==a"], "1 to 128 characters"],
  [["hello.md", "--input=a=1", "--input=a=2"], "more than once"],
  [["hello.md", "--inputs-file=numbers.json"], "numbers.json is not a JSON object of strings"],
  [["hello.md", "--inputs-file=comma.json"], "comma.json is not valid JSON at line 2"],
  [["hello.md", "--inputs-file=curly.json"], "curly.json is not valid JSON at line 1"],
  [["hello.md", "--inputs-file=path.json"], "path.json is not valid JSON at line 1"],
  [["hello.md", "--input=a=@~/absent"], "/home/absent does not exist"],
  [["hello.md", ...[..."abcdefgh"].map((name) => `--input=${name}=@full.txt`)], "together"],
  [["hello.md", "--repo=o/.."], "--repo must be"],
  [["hello.md", "--repo=o/n", "--commit-output=o/m"], "not one of the run's repositories"],
  [["hello.md", "--session=../x"], "--session must be a UUID"],
  [["hello.md", "--wait=7h"], "from 1s to 6h"],
  [["hello.md", "--wait=500ms"], "from 1s to 6h"],
  [["hello.md", "--model=nope"], "no model nope"],
  [["hello.md", "--model=old-0"], "no model old-0"],
  [["hello.md", "--runtime=nope"], "no runtime nope"],
  [["hello.md", "--inputs-file=blank.md"], "blank.md is not valid JSON at line 1"],
  [["old-mac.md"], "needs a value for topic"],
  [["parameters.md"], "needs a value for topic"],
  [["parameters.md", "--input=topic=a", "--input=tnoe=b"], "no parameter tnoe"],
]) {
  serviceTest(`run submit ${words.slice(0, 3).join(" ")} is refused: ${reason}`, async () => {
    using world = await createWorld();
    for (const [name, content] of Object.entries(FILES)) {
      if (words.join().includes(name)) world.write(name, content);
    }
    const reply = await world.json(["run", "submit", ...words, "--yes"]);
    expect(reply).toMatchObject(
      failure(2, "INVOCATION_INVALID", { reason: expect.stringContaining(reason) }),
    );
    expect([world.service.runs, world.entries()]).toEqual([[], []]);
  });
}

test("parameters are the outer bullets of their section, outside code", () => {
  const program = `- \`before\`\n${WITH_PARAMETERS}  - \`formal\`: a tone
\`\`\`sh\n# a comment\n- \`code\`\n\`\`\`\n* **\`depth\`**\n## Steps\n- \`after\``;
  expect(Object.fromEntries(parseParameters(program))).toEqual({
    topic: true,
    tone: false,
    depth: true,
  });
});

serviceTest(
  "a premium model is locked, a hidden one passes, and a failed look-up is ignored",
  async () => {
    using world = await createWorld();
    expect(await world.json([...SUBMIT, "--model=grand-3"])).toMatchObject(
      failure(10, "SERVICE_PREMIUM_MODEL_LOCKED", { model: "grand-3", tier: "premium" }),
    );
    expect((await world.json([...SUBMIT, "--model=quiet-1"])).exitCode).toBe(0);
    world.service.once("GET /models", (x) => x.drop());
    expect((await world.json([...SUBMIT, "--model=unlisted"])).exitCode).toBe(0);
  },
);

serviceTest("--from is pinned to a revision before it is sent", async () => {
  using world = await createWorld();
  const [first, second] = ["a", "b"].map((digit) => `acme/digest@${digit.repeat(16)}`);
  const foreign = `other/tool@${"e".repeat(16)}`;
  for (const [from, program_ref] of [
    ["digest", second],
    ["acme/digest", second],
    ["digest@1", first],
    [`acme/digest@${"c".repeat(16)}`, first],
    [foreign, foreign],
  ]) {
    await world.json(["run", "submit", "--from", from, "--yes"]);
    expect(JSON.parse(world.service.requests.at(-1).body)).toEqual({ program_ref });
  }
  expect(world.entries().map(({ sourceSha256 }) => sourceSha256)).toEqual(Array(5).fill(null));
  for (const id of ["digest@3", "other/digest@1", "absent"]) {
    expect(await world.json(["run", "submit", "--from", id, "--yes"])).toMatchObject(
      failure(10, "SERVICE_RESOURCE_NOT_FOUND", { resource: { kind: "program", id } }),
    );
  }
});
