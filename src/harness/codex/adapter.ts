import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Warning } from "../../contract/result.ts";
import { general } from "../../contract/settings.ts";
import { homeDirectory } from "../../platform/user-directories.ts";
import type { Choice, Configured, Launch, LaunchRequest } from "../adapter.ts";
import { type Auth, withV1 } from "../auth.ts";
import { extraDirectories } from "../extra-directories.ts";
import { option } from "../option.ts";
import { apiKey } from "./index.ts";
import { absentMountPoints } from "./mount-points.ts";
import { overrides } from "./overrides.ts";
import { CodexSession } from "./session.ts";
import { codexSettings as rows } from "./settings.ts";

export const FIXED_OPTIONS = [
  "--json",
  "--skip-git-repo-check",
  "--ephemeral",
  "--ignore-user-config",
  "--ignore-rules",
];

const KEY_VARIABLES = ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"];

/** Codex's built-in provider ignores OPENAI_API_KEY, so the key gets a provider of its own. */
function providerOverrides({ profile, providerUrl }: Auth): string[] {
  if (profile !== apiKey) return [];
  return overrides({
    model_provider: "prose",
    "model_providers.prose": {
      name: "prose",
      base_url: withV1(providerUrl ?? "https://api.openai.com"),
      env_key: "OPENAI_API_KEY",
      wire_api: "responses",
    },
  });
}

function selfAndAncestors(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...selfAndAncestors(dirname(path))];
}

function isolationOverrides({ cwd, settings }: Choice, version: string): string[] {
  // Left undecided, 0.149 marks a writable repository as trusted. Marked either way, it defaults to
  // workspace-write. Later versions would refuse every command in one that is marked untrusted.
  const wouldTrust = settings.get(rows.sandbox) && Bun.semver.order(version, "0.150.0") < 0;
  const untrusted = selfAndAncestors(cwd).map((path) => [path, { trust_level: "untrusted" }]);
  return overrides({
    project_doc_max_bytes: 0,
    "skills.include_instructions": false,
    projects: wouldTrust ? Object.fromEntries(untrusted) : undefined,
    "shell_environment_policy.exclude": KEY_VARIABLES,
    // The snapshot would hand the key back to commands.
    "features.shell_snapshot": false,
    // Either one holds up the exit for five seconds on a closed network.
    "features.plugins": false,
    "analytics.enabled": false,
  });
}

function plan(choice: Choice, directories: string[], request: LaunchRequest): Launch {
  const { settings, auth, cwd } = choice;
  const sandbox = settings.get(rows.sandbox);
  const { temporary } = request.directory;
  // Sandboxed commands can write below /tmp. Codex keeps its helper programs out of a home
  // that lies inside TMPDIR, so that is where this one goes.
  const home = auth.profile.route === "key" ? join(temporary, "codex") : undefined;
  const { OPENAI_API_KEY, CODEX_API_KEY } = auth.variables;
  return {
    args: [
      ...["exec", ...FIXED_OPTIONS, "--cd", cwd],
      ...option("--sandbox", sandbox),
      ...option("--model", settings.get(general.model)),
      ...directories.flatMap((directory) => ["--add-dir", directory]),
      ...overrides({
        approval_policy: settings.get(rows.approvalPolicy),
        model_reasoning_effort: settings.get(rows.reasoningEffort),
        "sandbox_workspace_write.network_access": settings.get(rows.network),
        developer_instructions: request.instructions,
      }),
      ...isolationOverrides(choice, request.admitted.version),
      ...providerOverrides(auth),
      "-",
    ],
    env: home
      ? {
          CODEX_HOME: home,
          OPENAI_API_KEY: OPENAI_API_KEY ?? CODEX_API_KEY,
          CODEX_API_KEY: undefined,
        }
      : {},
    directories: home ? [home] : [],
    files: {},
    litter: sandbox === "workspace-write" ? absentMountPoints([cwd, ...directories]) : [],
    session: new CodexSession({
      task: request.task,
      temporary,
      sandbox,
      route: auth.profile.route,
    }),
  };
}

function warnings({ settings, auth, env }: Choice): Warning[] {
  const found: Warning[] = [];
  if (settings.get(rows.sandbox) === undefined) {
    const message =
      "No permission mode is set, so Codex will be refused writes. --permission-mode workspace-write allows them.";
    found.push({ code: "WRITES_REFUSED", message });
  }
  const instructions = join(env.CODEX_HOME || join(homeDirectory(env), ".codex"), "AGENTS.md");
  if (auth.profile.route === "login" && existsSync(instructions)) {
    const message = `Codex will also follow ${instructions}. --auth-profile ${apiKey.id} leaves it out.`;
    found.push({ code: "AMBIENT_INSTRUCTIONS", message });
  }
  return found;
}

export function configure(choice: Choice): Configured {
  const directories = extraDirectories(rows.addDirs, choice);
  const policy = choice.settings.get(rows.compatibility);
  return {
    warnings: warnings(choice),
    blocks(admitted) {
      if (!admitted) return { codexCompatibility: { qualification: "unknown", policy } };
      const qualification = admitted.grounds === "attempted" ? "unqualified" : "qualified";
      return { codexCompatibility: { qualification, policy } };
    },
    plan: (request) => plan(choice, directories, request),
  };
}
