import { claude } from "../../../src/harness/claude/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { realClaude } from "./real.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

for (const version of CLAUDE_VERSIONS) {
  const install = () => new Scratch({ claude: realClaude(version) });
  describeMetering(`Claude Code ${version}`, claude, install);
  describeContainment(`Claude Code ${version}`, claude, install);
}
