import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { normalizeOrigin, toCustomEndpoint } from "../../src/service/endpoint.ts";
import { PROSE } from "../support/binaries/prose.ts";
import { PROSE_DEV } from "../support/binaries/prose-dev.ts";
import { startProxy } from "../support/listeners.ts";
import { testIf } from "../support/needs.ts";
import { PRODUCTION_HOST } from "./support/stand-in.ts";
import { createWorld, failure, SESSION, SUBMIT, serviceTest } from "./support/world.ts";

const addresses = Object.values(networkInterfaces()).flat();
const isolatedTest = testIf(
  Bun.which("openssl") && addresses.every(({ internal }) => internal),
  "needs openssl, and a network with only loopback",
);

test("an origin is normalised before it is hashed", () => {
  expect(normalizeOrigin("HTTPS://Host.Example:443/")).toBe("https://host.example");
  expect(normalizeOrigin("https://a-b.example:8443")).toBe("https://a-b.example:8443");
  expect(toCustomEndpoint("https://host.example").name).toBe("custom-566273f00e30ee90");
});

test.each([
  ...["http://127.0.0.1", "host.example", "https://", "https://u:p@host.example", "https://[::1]"],
  ...["/v1", "//", "?a=1", "#a", ":0", ":65536", ".", " ", "\n"].map(
    (end) => `https://a.example${end}`,
  ),
  ...["https://-a.example", "https://é.example", `https://${"a.".repeat(127)}a`],
])("%j is not an origin", (text) => {
  expect(normalizeOrigin(text)).toBeUndefined();
});

test("only the dev build holds the name of the variable", () => {
  expect(readFileSync(PROSE).includes("OPENPROSE_API_URL")).toBe(false);
  expect(readFileSync(PROSE_DEV).includes("OPENPROSE_API_URL")).toBe(true);
});

serviceTest("a bad endpoint is refused without being repeated", async () => {
  using world = await createWorld();
  const env = { OPENPROSE_API_URL: world.service.origin.replace("//", "//me:hunter2@") };
  const reply = await world.json(["service", "status"], { env });
  expect(reply).toMatchObject(failure(2, "CONFIG_INVALID", { source: "OPENPROSE_API_URL" }));
  expect(JSON.stringify(reply)).not.toContain("hunter2");
  expect(world.service.requests).toEqual([]);
});

serviceTest("the dev build labels its output, and its errors", async () => {
  using world = await createWorld();
  const label = `OpenProse (custom endpoint ${world.service.origin})`;
  expect((await world.human(["wallet", "balance"])).stderr).toBe(`${label}\n`);
  expect((await world.human(["run", "show", "latest"])).stderr).toBe(
    `${label}: error: No run of this account has ended yet.
Name a run by its id, or start one with \`prose cli run submit\`.
SERVICE_RESOURCE_NOT_FOUND at hosted-service: exit 10\n`,
  );
});

isolatedTest("the public build goes to production whatever the variable says", async () => {
  using world = await createWorld();
  using proxy = await startProxy(world.service.port);
  const options = { binary: PROSE, env: { HTTPS_PROXY: proxy.url } };
  const reply = await world.json([...SUBMIT, "--session", SESSION], options);
  expect(reply).toMatchObject({ exitCode: 0, environment: "production" });
  expect(proxy.tunnels).toEqual([`${PRODUCTION_HOST}:443`]);
  expect(world.exists(join(world.journal, `../../production/runs/${SESSION}.json`))).toBe(true);
  expect(world.entries()).toEqual([]);
  expect((await world.human(["run", "show", "x"], options)).stderr).toStartWith("OpenProse: error");
});

serviceTest(
  "https_proxy and NO_PROXY count, ALL_PROXY does not, and there is no fallback",
  async () => {
    using world = await createWorld();
    using proxy = await startProxy(world.service.port);
    const status = (env: Record<string, string>) => world.json(["service", "status"], { env });
    expect((await status({ ALL_PROXY: proxy.url })).exitCode).toBe(0);
    expect((await status({ HTTPS_PROXY: proxy.url, NO_PROXY: "127.0.0.1" })).exitCode).toBe(0);
    expect(proxy.tunnels).toEqual([]);
    expect((await status({ https_proxy: proxy.url })).exitCode).toBe(0);
    expect(proxy.tunnels).toHaveLength(1);
    proxy[Symbol.dispose]();
    expect(await status({ https_proxy: proxy.url })).toMatchObject(
      failure(10, "SERVICE_UNAVAILABLE"),
    );
    expect(world.service.requests).toHaveLength(3);
  },
);

serviceTest("no variable sends the key to an untrusted server, or prints it", async () => {
  using world = await createWorld();
  const env = { NODE_EXTRA_CA_CERTS: undefined, NODE_TLS_REJECT_UNAUTHORIZED: "0" };
  const reply = await world.json(["wallet", "balance"], { env });
  expect(reply).toMatchObject(failure(10, "SERVICE_UNAVAILABLE"));
  expect(reply.problem.details.reason).toContain("UNABLE_TO_VERIFY");
  expect(world.service.requests).toEqual([]);
  const traced = await world.jsonl(["wallet", "balance"], {
    env: { BUN_CONFIG_VERBOSE_FETCH: "curl" },
  });
  expect([traced.exitCode, traced.stderr, traced.lines.length]).toEqual([0, "", 1]);
});
