import { describe, expect, test } from "bun:test";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fakeRig, Rig } from "../../support/rigs.ts";
import { CODEX_SUCCEEDS } from "../codex/fake.ts";

const codexScript = (version: string) =>
  `#!/bin/sh\n[ "$1" = --version ] && echo x >> probes && echo codex-cli ${version} && exit\n${CODEX_SUCCEEDS}`;

function installWithNpm(rig: Rig, version: string, printed = version) {
  const directory = join(rig.root, "node_modules/@openai/codex");
  rig.write(join(directory, "package.json"), JSON.stringify({ version }));
  rmSync(join(rig.bin, "codex"), { force: true });
  symlinkSync(
    rig.write(join(directory, "bin/codex.js"), codexScript(printed), 0o755),
    join(rig.bin, "codex"),
  );
}

describe("admission", () => {
  test.each([
    ["2.1.243", 0],
    ["2.9.0", 0],
    ["2.1.242", 10],
    ["2.2.0-beta.1", 10],
    ["3.0.0", 10],
  ])("Claude Code %s exits %d", async (version, exitCode) => {
    using rig = new Rig("claude");
    rig.script("claude", `echo '${version} (Claude Code)'`);
    expect((await rig.run(["--dry-run"])).exitCode).toBe(exitCode);
  });

  test("probe refuses a Codex whose help lacks an option that we pass", async () => {
    using rig = new Rig("codex");
    rig.script(
      "codex",
      "echo codex-cli 9.0.0; echo '--json --cd --sandbox --model --add-dir -c --ephemeral'",
    );
    const { result } = await rig.run(["--codex-compatibility", "probe"]);
    expect(result.error.details.reason).toContain(
      "--skip-git-repo-check, --ignore-user-config, --ignore-rules",
    );
    expect(result.error.details.compatibilityStatus).toBe("incompatible");
  });

  test("a probe gets no HOME and no key, unless a shim fails without HOME", async () => {
    using rig = new Rig("codex");
    rig.script(
      "codex",
      'echo "$HOME|$OPENAI_API_KEY" >> seen; [ -n "$HOME" ] && echo codex-cli 0.177.3',
    );
    expect((await rig.run(["--dry-run"])).exitCode).toBe(0);
    expect(rig.read("seen")).toBe(`|\n${rig.home}|\n`);
  });
});

describe("a version is remembered", () => {
  test("for an npm package, until it is upgraded", async () => {
    using rig = new Rig("codex");
    installWithNpm(rig, "0.177.3");
    expect([(await rig.run()).exitCode, (await rig.run()).exitCode, rig.read("probes")]).toEqual([
      0,
      0,
      "x\n",
    ]);
    installWithNpm(rig, "0.199.9");
    expect((await rig.run()).code).toBe("HARNESS_INCOMPATIBLE");
  });

  test("never for a shim, whose file stays the same", async () => {
    using rig = new Rig("codex");
    installWithNpm(rig, "1.0.0", "$(cat chosen)");
    rig.write("chosen", "0.177.3");
    expect((await rig.run()).exitCode).toBe(0);
    rig.write("chosen", "0.199.9");
    expect((await rig.run()).code).toBe("HARNESS_INCOMPATIBLE");
  });
});

test("cli harness list says what is installed and admitted", async () => {
  using rig = fakeRig("codex");
  rig.script("claude", "echo '1.0.0 (Claude Code)'");
  const { exitCode, json } = await rig.prose(["--output", "json", "cli", "harness", "list"]);
  expect([exitCode, json.selected]).toEqual([0, "codex"]);
  expect(
    Object.fromEntries(json.harnesses.map(({ id, availability }) => [id, availability])),
  ).toEqual({
    ...{ openprose: "not-implemented", claude: "incompatible", "claude-sdk": "incompatible" },
    ...{
      codex: "available",
      "codex-sdk": "available",
      "agents-sdk": "available",
      omp: "missing",
      prime: "missing",
    },
  });
});

test("cli doctor reports every problem, and exits with the first one's code", async () => {
  using rig = fakeRig("codex");
  expect((await rig.prose(["cli", "doctor", "--json"])).json).toMatchObject({
    ready: true,
    selectedAuthReadiness: "ready",
  });
  const { exitCode, json } = await rig.prose(
    ["--harness", "claude", "--auth-profile", "anthropic-api-key", "cli", "doctor", "--json"],
    {
      env: { PROSE_PERMISSION_MODE: undefined },
    },
  );
  expect([exitCode, ...json.problems.map(({ code }) => code)]).toEqual([
    10,
    "HARNESS_UNAVAILABLE",
    "HARNESS_NEEDS_AUTH",
  ]);
});
