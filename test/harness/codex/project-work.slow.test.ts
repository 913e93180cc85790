import { expect, test } from "bun:test";
import { codex } from "../../../src/harness/codex/index.ts";
import { REPLY_TOKENS } from "../../../src/rehearsal/scripted-model.ts";
import { dropOldestUnlessAsked } from "../../support/pins.ts";
import { Scratch } from "../../support/scratch.ts";
import { inTurn } from "../conversations.ts";
import { describeProjectWork } from "../project-tools.ts";
import { delegate, done, isSubagent, WRITABLE } from "./calls.ts";
import { codexRig, realCodex } from "./real.ts";
import { CODEX_VERSIONS } from "./versions.ts";

for (const version of dropOldestUnlessAsked(CODEX_VERSIONS)) {
  describeProjectWork(`Codex ${version}`, codex, () => new Scratch({ codex: realCodex(version) }), {
    callServer: (server, input) => ({ namespace: `mcp__${server}`, name: "echo", input }),
    webTool: /web__run/,
  });
}

test.each(dropOldestUnlessAsked(CODEX_VERSIONS))(
  "Codex %s resumes the main thread, and not its subagent's or its old sandbox",
  async (version) => {
    const first = delegate([]);
    const second = inTurn({ shell: "touch later" }, done);
    using rig = codexRig(
      (request) => (request.raw.includes("go-on") ? second : first)(request),
      version,
    );
    expect((await rig.run([...WRITABLE, "--session-dir=../talk"])).exitCode).toBe(0);
    const { json } = await rig.prose(["--output=json", "--session-dir=../talk", "--", "go-on"]);
    expect(json).toMatchObject({
      runnerExitCode: 26,
      usage: { inputTokens: 2 * REPLY_TOKENS.input },
    });
    expect(rig.model.requests.at(-1).raw).toContain("wait_agent");
    expect([isSubagent(rig.model.requests.at(-1)), rig.exists("later")]).toEqual([false, false]);
  },
);
