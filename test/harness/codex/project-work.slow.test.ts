import { codex } from "../../../src/harness/codex/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeProjectWork } from "../project-tools.ts";
import { realCodex } from "./real.ts";
import { CODEX_VERSIONS } from "./versions.ts";

for (const version of CODEX_VERSIONS) {
  describeProjectWork(`Codex ${version}`, codex, () => new Scratch({ codex: realCodex(version) }), {
    callServer: (server, input) => ({ namespace: `mcp__${server}`, name: "echo", input }),
    webTool: /web__run/,
  });
}
