// What the agent's shell inherits, and what reaches a gateway, on every real harness.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import type { Harness } from "../../src/harness/harness.ts";
import type { Scratch } from "../support/scratch.ts";
import { inOrder, type Script } from "../support/scripted-model.ts";
import { KEY, Subject } from "./subject.ts";

const INHERITED = {
  ...{ JAVA_HOME: "/opt/jdk", GOPATH: "/opt/go", RUSTUP_HOME: "/opt/rustup", CI: "true" },
  ...{
    VIRTUAL_ENV: "/opt/venv",
    CONDA_PREFIX: "/opt/conda",
    NVM_DIR: "/opt/nvm",
    CFLAGS: "-O2 -g",
  },
  ...{ PYTHONPATH: "/opt/lib", GOPROXY: "https://go.example,direct", GITHUB_SHA: "0a1b2c" },
};

const DROPPED = {
  CARGO_REGISTRY_TOKEN: "dropped-token",
  PIP_INDEX_URL: "https://me:dropped-password@index.example/simple",
  NODE_OPTIONS: "--require /dropped.js",
};

/** The headers of a gateway, with what a careless parser would split, run or look up. */
const HEADERS = {
  "x-gateway-key": "Bearer gateway-secret",
  "x-tags": "!touch ran, b: c",
  "x-home": "HOME",
};
const HEADER_LINES = Object.entries(HEADERS).map((pair) => pair.join(": "));

const LOOK = inOrder({ shell: "env > env.txt" }, { text: `${KEY} gateway-secret query-secret+&` });

export interface Gateways {
  /** Flags for Anthropic's protocol, if the harness speaks it. */
  anthropic?: string[];
  /** Flags for each model to try with OpenAI's protocols. */
  openai?: string[][];
  /** Whether the harness sends any query, and keeps the route from its commands. */
  ownsRequests?: boolean;
}

function defineCases(harness: Harness, rehearse: (script: Script) => Subject, gateways: Gateways) {
  // Each adapter has its own way to send headers, and the meter has one for all.
  const direct = harness.needsMeter ? [] : ["--no-meter"];

  test("the agent's shell has the caller's PATH and toolchains, and none of their secrets", async () => {
    using subject = rehearse(
      inOrder({ shell: "mytool; /usr/bin/env > env.txt" }, { text: "Done." }),
    );
    const { box } = subject;
    box.write(join(box.root, "tools/mytool"), "#!/bin/sh\ntouch found\n", 0o755);
    const PATH = `${box.root}/tools:${box.env.PATH}`;
    Object.assign(box.env, INHERITED, DROPPED, { PATH, LD_LIBRARY_PATH: "/opt/lib::lib" });
    const { exitCode } = await subject.run("--pass-env", "GITHUB_*");
    const seen = box.read("env.txt");
    expect([exitCode, box.exists("found")]).toEqual([0, true]);
    for (const pair of Object.entries({ ...INHERITED, LD_LIBRARY_PATH: "/opt/lib" }))
      expect(seen.split("\n")).toContain(pair.join("="));
    expect(seen).not.toContain("dropped");
  });

  for (const flags of gateways.anthropic ? [[...gateways.anthropic, ...direct]] : []) {
    test("ANTHROPIC_CUSTOM_HEADERS is sent, and redacted", async () => {
      using subject = rehearse(LOOK);
      subject.box.env.ANTHROPIC_API_KEY = KEY;
      subject.box.env.ANTHROPIC_CUSTOM_HEADERS = HEADER_LINES.join("\r\n");
      const { result } = await subject.run(...flags);
      expect(result.output.text).toBe("[REDACTED] [REDACTED] query-secret+&");
      for (const { headers } of subject.model.requests) expect(headers).toMatchObject(HEADERS);
    });

    test.each(["Authorization", "X-Api-Key"])(
      "a custom %s replaces no credential",
      async (name) => {
        using subject = rehearse(LOOK);
        subject.box.env.ANTHROPIC_API_KEY = KEY;
        subject.box.env.ANTHROPIC_CUSTOM_HEADERS = `${name}: Bearer other`;
        await subject.run(...flags);
        expect(subject.model.requests[0].credentials).toContain(KEY);
      },
    );
  }

  const { openai = [] } = gateways;
  for (const flags of [
    ...openai.map((own) => [...own, ...direct]),
    ...(direct.length > 0 ? openai.slice(-1) : []),
  ]) {
    test(`an organisation, a project and custom headers are sent ${flags.join(" ")}`, async () => {
      using subject = rehearse(LOOK);
      Object.assign(subject.box.env, {
        OPENAI_ORGANIZATION: "org-1234",
        OPENAI_PROJECT_ID: "proj_1234",
        OPENAI_CUSTOM_HEADERS: HEADER_LINES.join("\n"),
      });
      const { result } = await subject.run(...flags);
      expect(result.output.text).toBe("[REDACTED] [REDACTED] query-secret+&");
      const named = { "openai-organization": "org-1234", "openai-project": "proj_1234" };
      for (const { headers, credentials } of subject.model.requests)
        expect([headers, credentials]).toMatchObject([{ ...HEADERS, ...named }, [KEY]]);
      if (gateways.ownsRequests) expect(subject.box.read("env.txt")).not.toContain("-secret");
    });

    test(`Azure gets its path, its version and its api-key ${flags.join(" ")}`, async () => {
      using subject = rehearse(LOOK);
      const query = `api-version=2025-04-01-preview${gateways.ownsRequests ? "&sig=query-secret%2B%26" : ""}`;
      const url = `${subject.model.url}/openai`;
      subject.box.write(
        join(subject.box.home, ".env"),
        `AZURE_OPENAI_RESOURCE_NAME=${new URL(url).host}/elsewhere/`,
      );
      const { result, stdout } = await subject.run(...flags, "--provider-url", `${url}?${query}`);
      expect([result.error, result.auth.providerUrl]).toEqual([undefined, url]);
      for (const request of subject.model.requests) {
        expect(request).toMatchObject({ path: "/openai/responses", headers: { "api-key": KEY } });
        expect(request.query.split("&").sort()).toEqual(query.split("&"));
      }
      if (gateways.ownsRequests)
        expect(stdout + subject.box.read("env.txt")).not.toMatch(`query-secret`);
    });
  }
}

export function describeEnvironment(harness: Harness, install: () => Scratch, gateways: Gateways) {
  describe(harness.id, () =>
    defineCases(harness, (script) => new Subject(harness, install(), script), gateways),
  );
}

/** For Prime and OMP. */
export const RPC_GATEWAYS: Gateways = {
  anthropic: ["--auth-profile", "anthropic", "--model", "anthropic/claude-sonnet-4-5"],
  openai: [[], ["--model", "openai/gpt-4.1"]],
};
