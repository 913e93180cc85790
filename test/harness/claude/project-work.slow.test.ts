import { claude } from "../../../src/harness/claude/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeProjectWork } from "../project-tools.ts";
import { realClaude } from "./real.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

for (const version of CLAUDE_VERSIONS) {
  describeProjectWork(
    `Claude Code ${version}`,
    claude,
    () => new Scratch({ claude: realClaude(version) }),
    {
      callServer: (server, input) => ({ name: `mcp__${server}__echo`, input }),
      webTool: /"name":"WebFetch".*"name":"WebSearch"/,
    },
  );
}
