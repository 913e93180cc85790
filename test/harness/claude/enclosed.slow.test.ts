import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { claude } from "../../../src/harness/claude/index.ts";
import { dropOldestUnlessAsked } from "../../support/pins.ts";
import { Scratch } from "../../support/scratch.ts";
import type { Trial } from "../access.ts";
import { describeContainment } from "../containment.ts";
import { describeMetering } from "../metering.ts";
import { describeSameRequests } from "../same-requests.ts";
import { KEY, type Subject } from "../subject.ts";
import { realClaude } from "./real.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

/** A login takes no --provider-url, and no level loads the user's settings, so a wrapper gives the URL. */
function logIn({ box, model }: Subject, executable: string) {
  const login = { accessToken: KEY, expiresAt: 4e12, scopes: ["user:inference"] };
  box.env.CLAUDE_CONFIG_DIR = join(box.workspace, "login");
  box.write("login/.credentials.json", JSON.stringify({ claudeAiOauth: login }));
  box.write(".gitignore", "login");
  rmSync(join(box.bin, "claude"));
  box.script("claude", `ANTHROPIC_BASE_URL=${model.url} exec ${executable} "$@"`);
  // The row for the key in .env then tries the login's file.
  rmSync(join(box.workspace, ".env"));
  symlinkSync("login/.credentials.json", join(box.workspace, ".env"));
}

function listTrials(version: string): Record<string, Trial> {
  const own = { level: "workspace", keptBy: "harness", uid: 1234 } as const;
  const everywhere: Record<string, Trial> = {
    "workspace, on a login": {
      ...own,
      settings: { auth_profile: "claude-subscription", provider_url: undefined },
      prepare: (subject) => logIn(subject, realClaude(version)),
    },
    "workspace, on a cloud": {
      ...own,
      settings: { auth_profile: "azure-foundry" },
      prepare: ({ box }) => Object.assign(box.env, { ANTHROPIC_FOUNDRY_API_KEY: KEY }),
    },
  };
  if (version !== CLAUDE_VERSIONS.at(-1)) return everywhere;
  return {
    ...everywhere,
    "workspace, with no meter": {
      ...own,
      uid: undefined,
      flags: ["--access", "workspace", "--no-meter"],
    },
    "read, unnamed": {
      level: "read",
      keptBy: "harness",
      uid: 1234,
      flags: ["--native-profile", "claude-workspace-tools"],
    },
  };
}

for (const version of dropOldestUnlessAsked(CLAUDE_VERSIONS)) {
  const install = () => new Scratch({ claude: realClaude(version) });
  describeMetering(`Claude Code ${version}`, claude, install);
  describeContainment(`Claude Code ${version}`, claude, install, listTrials(version));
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
