import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { Scratch } from "../../support/scratch.ts";
import { argsFor, KEY, warningCodes } from "./cases.ts";

async function dryRun(harness: string, options = {}, dotenv = "", env = {}) {
  using box = new Scratch();
  const calls = box.write("calls", "");
  box.script("omp", `echo "$@" >> ${calls}; echo omp/18.1.16`);
  box.script("prime-agent", `echo "$@" >> ${calls}; echo 0.8.0 >&2`);
  box.write(join(box.home, ".env"), dotenv);
  const args = argsFor(harness)(box, undefined, { model: "openai/gpt-4.1", ...options });
  const { json } = await box.prose(["--dry-run", ...args], {
    env: { OPENAI_API_KEY: KEY, ...env },
  });
  return { ...json, calls: box.read(calls) };
}

describe.each(["prime", "omp"])("%s", (harness) => {
  test("is asked only for its version, so its readiness is unknown", async () => {
    expect(await dryRun(harness)).toMatchObject({
      readiness: "ready",
      auth: { readiness: "unknown" },
      warnings: [],
      calls: "--version\n",
    });
  });

  test.each([
    [{ model: undefined }, "No model is chosen"],
    [{ model: "gpt-4.1" }, "not written as provider/model"],
    [{ model: "openai/" }, "not written as provider/model"],
    [{ "auth-profile": undefined }, "no default auth profile"],
    [{ model: "amazon-bedrock/claude" }, "no key for the provider amazon-bedrock"],
    [{ "pass-env": "ANTHROPIC_OAUTH_TOKEN" }, "cannot be passed"],
    [{ "pass-env": "PRIME_AGENT_TELEMETRY" }, "cannot be passed"],
    [{ "pass-env": "PI_CONFIG_FILES" }, "cannot be passed"],
  ])("refuses %j", async (options, reason) => {
    const { code, details } = await dryRun(harness, options);
    expect([code, details.reason]).toEqual(["CONFIG_INVALID", expect.stringContaining(reason)]);
  });

  test("is blocked without the profile's key", async () => {
    const { blockingError } = await dryRun(harness, { "auth-profile": "openrouter" });
    expect(blockingError.details.reason).toContain("OPENROUTER_API_KEY");
  });

  test("warns of a provider that the key does not pay", async () => {
    expect(warningCodes(await dryRun(harness, { model: "groq/x" }))).toEqual(["PROVIDER_MISMATCH"]);
  });
});

describe("~/.env under OMP", () => {
  test.each(["HTTPS_PROXY", "https_proxy", "PI_PROXY_OPENAI", "OMP_AUTH_BROKER_URL"])(
    "is refused, by its line, for %s",
    async (name) => {
      const { code, details } = await dryRun("omp", {}, `# note\r\nexport ${name} = value\r\n`);
      expect([code, details.source]).toEqual([
        "CONFIG_INVALID",
        expect.stringMatching(/\/\.env:2$/),
      ]);
    },
  );

  test("may name what is set already, and another provider's cloud account", async () => {
    const env = { HTTPS_PROXY: "http://127.0.0.1:1" };
    const { readiness } = await dryRun("omp", {}, "HTTPS_PROXY=x\nAWS_PROFILE=x\nEDITOR=vi", env);
    expect(readiness).toBe("ready");
  });

  test("may not name a second account of the chosen cloud", async () => {
    const options = { "auth-profile": "aws-bedrock", model: "amazon-bedrock/claude" };
    const { details } = await dryRun("omp", options, "AWS_ACCESS_KEY_ID=x", {
      AWS_PROFILE: "mine",
    });
    expect(details.reason).toContain("AWS_ACCESS_KEY_ID");
  });
});
