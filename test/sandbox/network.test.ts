import { expect, test as plainTest } from "bun:test";
import { isCovered, parseAddress } from "../../src/sandbox/network.ts";
import { listen, startProxy } from "../support/listeners.ts";
import { sandboxTest as test } from "../support/needs.ts";
import { makeCertificates } from "../support/test-ca.ts";
import { attempt, confinedRig } from "./agent.ts";

plainTest.each([
  ["example.test", "EXAMPLE.test.:443", true],
  ["example.test", "www.example.test:443", false],
  ["example.test", "example.test.other.test:443", false],
  ["example.test", "example.test@other.test:443", false],
  ["*.example.test", "a.b.example.test:80", true],
  ["*.example.test", "example.test:80", false],
  ["*.example.test", "badexample.test:80", false],
  ["example.test:80", "example.test:80", true],
  ["example.test:80", "example.test:443", false],
  ["bücher.test", "xn--bcher-kva.test:443", true],
  ["[::1]", "[::1]:80", true],
])("%s covers %s: %p", (entry, address, covered) => {
  expect(isCovered([entry], parseAddress(address))).toBe(covered);
});

const serve = (more = {}) =>
  Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => new Response(`heard ${(await request.bytes()).length}`),
    ...more,
  });

test("one loopback port can be allowed, and the others stay the sandbox's own", async () => {
  using allowed = serve();
  using other = listen();
  const own = `node -e 'require("http").createServer((_, r) => r.end()).listen(8123, () => require("child_process").exec("curl -f localhost:8123", (e) => process.exit(e ? 1 : 0)))'`;
  const commands = [
    `curl -f ${allowed.url}`,
    own,
    `curl -f ${other.url}`,
    `curl -f --noproxy '' ${other.url}`,
  ];
  expect(
    await attempt(commands, () => [`--allow-host=localhost:${allowed.port}`, "--on-denial=warn"]),
  ).toEqual(commands.slice(0, 2));
  expect(other.heard).toEqual([]);
});

test("an allowed host takes a large body, plainly and in a tunnel", async () => {
  using server = serve();
  const post = `head -c 20000000 /dev/zero | curl -sS --data-binary @- ${server.url}`;
  using rig = confinedRig(post, `${post} --proxytunnel`);
  await rig.run(["--allow-host=127.0.0.1"]);
  expect(rig.read("said")).toBe("heard 20000000heard 20000000");
});

test("hosts are reached by the user's proxy and CA, and a refusal counts only if something fails", async () => {
  using rig = confinedRig(
    ...["a.allowed.test", "no.test"].map((host) => `curl -s https://${host}`),
    "curl -s http://plain.test",
  );
  const { caFile, tls } = makeCertificates(rig.root, ["a.allowed.test", "no.test"]);
  using server = serve({ tls });
  using proxy = await startProxy(server.port);
  const options = { env: { https_proxy: proxy.url, CURL_CA_BUNDLE: caFile } };
  const passing = "--verify=curl -s https://updates.test; true";
  const { exitCode } = await rig.run(["--allow-host=*.allowed.test", "--strict", passing], options);
  expect([exitCode, proxy.tunnels]).toEqual([0, ["a.allowed.test:443"]]);
  expect(rig.read("said")).toMatch(/^heard 0The sandbox .* --allow-host plain.test\n$/);

  const { result } = await rig.run([
    passing,
    "--verify=curl -s https://needed.test",
    `--verify=node -e 'require("dns").promises.lookup("direct.test")'`,
  ]);
  const hosts = ["needed.test", "direct.test"];
  expect(result.denials).toMatchObject(
    hosts.map((host) => ({ tool: "network", message: expect.stringContaining(host) })),
  );
  expect(result.error.action.match(/(?<=--allow-host )\w+\.test/g)).toEqual(hosts);
});

test("the agent's own server is served inside, under each of its names", async () => {
  const hosts = ["0.0.0.0", "[::]", "[::1]", "127.0.0.2", "$(uname -n)"];
  using rig = confinedRig(
    `node -e 'require("http").createServer((_, r) => r.end("own ")).listen(8123, () => fs.writeFileSync("up", ""))' &`,
    "until [ -e up ]; do sleep 0.05; done",
    ...hosts.map((host) => `curl -sS "http://${host}:8123"`),
  );
  await rig.run();
  expect(rig.read("said")).toBe("own ".repeat(hosts.length));
});

test("a loopback port that the sandbox may not open is left to the proxy", async () => {
  using rig = confinedRig("echo $NODE_USE_ENV_PROXY $NO_PROXY");
  await rig.run(["--allow-host=localhost:80"]);
  expect(rig.read("said")).toStartWith("1 127.0.0.1,::1,");
});
