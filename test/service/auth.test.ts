import { expect } from "bun:test";
import { join } from "node:path";
import { until } from "../support/scratch.ts";
import { keyringTest, startKeyring } from "./support/keyring.ts";
import { KEY } from "./support/stand-in.ts";
import { createWorld, failure, keylessTest, NO_KEY, SUBMIT, serviceTest } from "./support/world.ts";

const LOGIN = ["auth", "login"];
const STATUS = ["auth", "status"];
const OTHER_KEY = `rr_test_${"f".repeat(32)}`;

keyringTest("a login is kept in the Secret Service, used, and removed by logout", async () => {
  using world = await createWorld();
  await using keyring = await startKeyring(world);
  const item = `org.openprose.cli.custom-${world.digest}`;
  world.service.polls.unshift({ status: "pending" });

  const login = await world.human(LOGIN);
  expect(login.stderr).toContain(
    "Open https://github.com/login/device and enter the code WXYZ-1234",
  );
  expect(login.stdout).toBe("Logged in. The key is in this machine's key store.\n");
  const poll = '{"device_code":"device-secret"}';
  expect(world.service.requests.map(({ body }) => body)).toEqual(["", poll, poll]);
  expect([keyring.holds(item), keyring.holds("org.openprose.cli.production")]).toEqual([
    true,
    false,
  ]);

  expect((await world.json(STATUS)).result).toEqual({
    authenticated: true,
    credentialSource: "store",
    identity: { login: "test-user", organization: "acme" },
  });
  expect((await world.json(SUBMIT)).exitCode).toBe(0);
  expect(Bun.spawnSync(["grep", "-r", KEY, world.root]).exitCode).toBe(1);

  const overruled = await world.json(STATUS, { env: { OPENPROSE_API_KEY: OTHER_KEY } });
  expect(overruled.problem.details).toMatchObject({ credentialSource: "environment" });
  const elsewhere = { env: { OPENPROSE_API_URL: `https://localhost:${world.service.port}` } };
  expect((await world.json(STATUS, elsewhere)).result.authenticated).toBe(false);

  const loggedOut = { authenticated: false, credentialSource: "none" };
  const logout = await world.json(["auth", "logout"]);
  expect(logout).toMatchObject({ exitCode: 0, interaction: null, result: loggedOut });
  expect(keyring.holds(item)).toBe(false);
  expect((await world.json(["auth", "logout"])).exitCode).toBe(0);
});

keyringTest("with an empty store nothing is sent or journalled", async () => {
  using world = await createWorld();
  await using _ = await startKeyring(world);
  const result = { authenticated: false, credentialSource: "none" };
  expect(await world.json(STATUS, { env: { OPENPROSE_API_KEY: "" } })).toMatchObject({
    exitCode: 0,
    result,
  });
  expect(await world.json(SUBMIT)).toMatchObject(
    failure(10, "SERVICE_AUTH_REQUIRED", {
      credentialSource: "none",
      credentialVariable: "OPENPROSE_API_KEY",
      credentialProblem: "missing",
    }),
  );
  expect([world.service.requests, world.entries()]).toEqual([[], []]);
});

keyringTest("a login that is denied, expired or malformed stores nothing", async () => {
  using world = await createWorld();
  await using keyring = await startKeyring(world);
  for (const [status, answer, code] of [
    [200, { status: "error", error: "access_denied" }, "DEVICE_AUTH_FAILED"],
    [400, { status: "error", error: "expired_token" }, "DEVICE_AUTH_EXPIRED"],
    [200, { status: "complete", api_key: "not a key" }, "SERVICE_PROTOCOL_INVALID"],
  ]) {
    world.service.once("POST /auth/device/poll", (x) => x.reply(answer, status));
    expect(await world.json(LOGIN)).toMatchObject(failure(10, code));
  }
  expect(keyring.holds(`org.openprose.cli.custom-${world.digest}`)).toBe(false);
});

keyringTest(
  "slow_down lengthens the sleep, and a sleep past the deadline is not taken",
  async () => {
    using world = await createWorld();
    await using _ = await startKeyring(world);
    world.service.grant.expires_in = 7;
    world.service.polls.unshift({ status: "slow_down" });
    expect(await world.json(LOGIN)).toMatchObject(failure(10, "DEVICE_AUTH_EXPIRED"));
    expect(world.service.routes).toEqual(["POST /auth/device", "POST /auth/device/poll"]);
  },
);

keyringTest("the user is sent only to GitHub, and Ctrl-C ends the wait", async () => {
  using world = await createWorld();
  await using _ = await startKeyring(world);
  const { service } = world;
  service.once("POST /auth/device", (x) =>
    x.reply({ ...service.grant, verification_uri: "https://elsewhere.invalid" }),
  );
  const refused = await world.human(LOGIN);
  expect(refused.stderr).toContain("SERVICE_PROTOCOL_INVALID");
  expect(refused.stderr).not.toContain("elsewhere");

  service.grant.interval = 30;
  const child = world.spawn(["cli", ...LOGIN, "--json"]);
  await child.stderr.getReader().read();
  child.kill("SIGINT");
  expect(await child.exited).toBe(24);
  expect(service.routes).not.toContain("POST /auth/device/poll");
});

keylessTest("a machine with no store is told to use the variable", async () => {
  using world = await createWorld();
  for (const words of [LOGIN, STATUS, ["auth", "logout"], ["wallet", "balance"]]) {
    const reply = await world.json(words, NO_KEY);
    expect(reply).toMatchObject(failure(10, "CREDENTIAL_STORE_UNAVAILABLE"));
    expect(reply.problem.action).toContain("OPENPROSE_API_KEY");
  }
  expect(world.service.requests).toEqual([]);
});

keylessTest("Ctrl-C ends the wait for a store that never answers", async () => {
  using world = await createWorld();
  let asked = false;
  const socket = { data: () => (asked = true) };
  using _ = Bun.listen({ unix: join(world.root, "no-bus"), socket });
  const { child, finished } = world.start(["cli", ...STATUS], NO_KEY);
  await until(() => asked);
  child.kill("SIGINT");
  expect((await finished).exitCode).toBe(24);
});

serviceTest("login and logout are refused while the variable is set", async () => {
  using world = await createWorld();
  expect(await world.json(LOGIN)).toMatchObject(failure(2, "INVOCATION_INVALID"));
  expect(await world.json(["auth", "logout"])).toMatchObject(failure(2, "INVOCATION_INVALID"));
  expect((await world.human(STATUS)).stdout).toBe(
    "Logged in as test-user (acme). The key is in OPENPROSE_API_KEY.\n",
  );
});

serviceTest("a malformed key is never sent, and no key is ever printed", async () => {
  using world = await createWorld();
  for (const [key, credentialProblem, requests] of [
    [KEY.replace("test", "live"), "malformed", 0],
    [`${KEY}\r`, "malformed", 0],
    [OTHER_KEY, "rejected", 1],
  ]) {
    const reply = await world.json(STATUS, { env: { OPENPROSE_API_KEY: key } });
    expect(reply).toMatchObject(failure(10, "SERVICE_AUTH_REQUIRED", { credentialProblem }));
    expect(JSON.stringify(reply)).not.toContain(key.slice(8, 40));
    expect(world.service.requests).toHaveLength(requests);
  }
  world.service.once("GET /models", (x) => x.reply({ error: `Bad ${KEY}.` }, 400));
  expect((await world.json(["model", "list"])).problem.details.serviceMessage).toBe(
    "Bad [REDACTED].",
  );
  expect((await world.human(["auth", KEY])).stderr).toContain("has no command [REDACTED].");
});

serviceTest("the body of an account error is not read", async () => {
  using world = await createWorld();
  world.service.once("GET /organizations", (x) => x.reply({ code: "wallet_exhausted" }, 402));
  expect(await world.json(STATUS)).toMatchObject(failure(10, "SERVICE_UNAVAILABLE"));
});

serviceTest("the key does not reach a harness, even on request", async () => {
  using world = await createWorld();
  const seen = join(world.root, "seen");
  world.script("claude", `env >> ${seen}; echo "2.1.243 (Claude Code)"`);
  const options = [
    "--harness=claude",
    "--auth-profile=anthropic-api-key",
    "--no-meter",
    "--kernel",
    world.kernel,
  ];
  const env = { ANTHROPIC_API_KEY: "dummy-key" };
  await world.prose([...options, "run", "hello.md"], { env });
  const passed = await world.prose(
    [...options, "--pass-env=OPENPROSE_API_KEY", "run", "hello.md"],
    { env },
  );
  expect(passed.exitCode).toBe(2);
  expect(world.read(seen)).toContain("dummy-key");
  expect(world.read(seen)).not.toContain(KEY);
  expect(world.service.requests).toEqual([]);
});
