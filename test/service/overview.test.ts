import { expect } from "bun:test";
import { version } from "../../package.json";
import { KEY } from "./support/stand-in.ts";
import { createWorld, failure, keylessTest, NO_KEY, serviceTest } from "./support/world.ts";

keylessTest("service status needs no key, and prints one line with sorted keys", async () => {
  using world = await createWorld();
  expect((await world.human(["service", "status", "--json"], NO_KEY)).stdout).toBe(
    '{"environment":"custom","interaction":"health.read","operation":"service.status","problem":null,' +
      '"result":{"default_model":"swift-1","environments":["builtin","linux"],' +
      '"models":["swift-1","deep-2.5"],"status":"ok"},"schema":"openprose.service-operation/1"}\n',
  );
  expect((await world.human(["service", "status"])).stdout).toContain("Default model  swift-1\n");
  expect(world.service.requests.map(({ headers }) => headers.authorization)).toEqual([
    undefined,
    undefined,
  ]);
});

serviceTest("wallet balance names the client, and keeps only the six amounts", async () => {
  using world = await createWorld();
  world.service.start();
  const { json } = await world.human(["wallet", "balance"], { env: { PROSE_OUTPUT: "jsonl" } });
  expect(json.result).toEqual({
    balance: {
      ...{ available_cents: 898, posted_cents: 1000, reserved_cents: 102 },
      ...{ available_dollars: "8.98", posted_dollars: "10.00", reserved_dollars: "1.02" },
    },
  });
  expect(world.service.requests[0].headers).toMatchObject({
    "x-openprose-client": `cli/${version}+bun`,
    "user-agent": `prose-cli/${version}`,
    accept: "application/json",
    authorization: `Bearer ${KEY}`,
  });
});

serviceTest("model list leaves out invalid, deprecated and hidden entries", async () => {
  using world = await createWorld();
  const catalog = [
    { id: "swift-1", status: "available", summary: "Quick" },
    { id: "grand-3", status: "paid_top_up", tier: "premium", summary: "Large" },
  ];
  const meta = { default_model: "swift-1", catalog };
  expect((await world.json(["model", "list"])).result).toEqual({
    models: ["swift-1", "deep-2.5"],
    ...meta,
  });
  const { lines } = await world.jsonl(["model", "list"]);
  expect(lines.map(({ record }) => record)).toEqual(["swift-1", "deep-2.5", undefined]);
  expect(lines[2]).toMatchObject({ collection: "models", count: 2, nextBefore: null, meta });
  expect((await world.human(["model", "list"])).stdout).toBe(
    "swift-1   default  Quick\ndeep-2.5\ngrand-3   premium  Large\n",
  );
});

serviceTest("run quote sends only what was chosen, and no key", async () => {
  using world = await createWorld();
  const { result } = await world.json(["run", "quote"]);
  expect(result).toEqual({
    environment: "builtin",
    hold: { hold_usd: "1.02", hold_cents: 102, ttl_seconds: 900 },
    holdBasis: expect.any(String),
    note: "An estimate.",
  });
  const choices = [
    "--model=swift-1",
    "--reasoning-effort=low",
    "--environment=linux",
    "--repo=a/b",
  ];
  expect((await world.human(["run", "quote", ...choices])).stdout).toContain(
    "linux environment holds $1.02",
  );
  expect(await world.json(["run", "quote", "--environment=mars"])).toMatchObject(
    failure(2, "INVOCATION_INVALID"),
  );
  expect(world.service.requests.map(({ target }) => target)).toEqual([
    ...["/health", "/run/quote", "/health"],
    "/run/quote?model=swift-1&reasoning_effort=low&environment=linux&repositories=1",
    "/health",
  ]);
  expect(world.service.requests.some(({ headers }) => headers.authorization)).toBe(false);
});

serviceTest("a mistyped command or option fails in the envelope", async () => {
  using world = await createWorld();
  const invalid = failure(2, "INVOCATION_INVALID");
  expect(await world.json(["run", "lst"])).toMatchObject({
    ...invalid,
    operation: "cli",
    interaction: null,
  });
  expect(await world.json(["run", "list", "--limt=1"])).toMatchObject({
    ...invalid,
    operation: "run.list",
  });
  expect(
    await world.envelope(["--harness=claude", "cli", "model", "list", "--json"]),
  ).toMatchObject(invalid);
  const help = await world.human(["run", "submit", "--help"]);
  expect([help.exitCode, help.stdout.includes("--inputs-file")]).toEqual([0, true]);
});
