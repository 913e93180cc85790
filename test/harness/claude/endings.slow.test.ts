import { claude } from "../../../src/harness/claude/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeEndings, FULL_REPLY, ROWS } from "../endings.ts";
import { realClaude } from "./real.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

for (const version of CLAUDE_VERSIONS) {
  const install = () => {
    const box = new Scratch({ claude: realClaude(version) });
    // After a cut stream no header can stop Claude's retries, which take minutes.
    box.env.CLAUDE_CODE_MAX_RETRIES = "0";
    return box;
  };
  describeEndings(claude, install, {
    wire: "messages",
    rows: [...ROWS, FULL_REPLY],
    isDirect: version === CLAUDE_VERSIONS[0],
    name: `claude ${version}`,
    settings: { pass_env: ["CLAUDE_CODE_MAX_RETRIES"] },
  });
}
