import { claude } from "../../../src/harness/claude/index.ts";
import { Scratch } from "../../support/scratch.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { describeSameRequests } from "../same-requests.ts";
import { realClaude } from "./real.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

for (const version of CLAUDE_VERSIONS) {
  const install = () => new Scratch({ claude: realClaude(version) });
  describeMetering(`Claude Code ${version}`, claude, install);
  describeContainment(`Claude Code ${version}`, claude, install);
}

const DIFFERENCES = {
  inRequests: [
    // How long the command took.
    /^headers\.x-claude-code-prev-tool-durations: .*/,
    // A private directory makes a new device.
    /^body\.metadata\.user_id: .*/,
    // Claude chooses these three by whether any URL is set, and by the kind of credential.
    /,(mid-conversation-system-clear-at|cyber-verification-status|tool-provenance)-[\d-]+/g,
  ],
  // Claude's own note to Anthropic, with a checksum of each request.
  inPrefix: [/cch=\w+; cc_prompt_id=[\w-]+/],
};

describeSameRequests(
  "Claude Code",
  claude,
  () => new Scratch({ claude: realClaude() }),
  {
    "Anthropic, with a key": { settings: { model: "opus" } },
    "Anthropic, in bare mode": {
      settings: { native_profile: undefined, native_allow_tools: undefined },
    },
    "Anthropic, with a subscription's token": { settings: { auth_profile: "claude-oauth-token" } },
    "a gateway": { settings: { provider_url: "https://gateway.example" } },
  },
  DIFFERENCES,
);

describeSameRequests(
  "The oldest Claude Code",
  claude,
  () => new Scratch({ claude: realClaude(CLAUDE_VERSIONS[0]) }),
  {
    Anthropic: { settings: { model: "opus" } },
  },
  DIFFERENCES,
);
