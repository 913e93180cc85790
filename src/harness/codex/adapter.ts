import { existsSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Warning } from "../../contract/result.ts";
import { general } from "../../contract/settings.ts";
import { isWithin } from "../../platform/paths.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { cacheDirectory } from "../../platform/user-directories.ts";
import type { Choice, Configured, Launch, LaunchRequest } from "../adapter.ts";
import { type Auth, withV1 } from "../auth.ts";
import { extraDirectories } from "../extra-directories.ts";
import { option } from "../option.ts";
import { planAccess, selectProfile } from "./access.ts";
import { LOGIN_FILE, locateUserHome, needsUserHome } from "./home.ts";
import { apiKey } from "./index.ts";
import { absentMountPoints } from "./mount-points.ts";
import { overrides } from "./overrides.ts";
import type { Policy } from "./remedy.ts";
import { CodexSession } from "./session.ts";
import { codexSettings as rows } from "./settings.ts";
import { holdStateDirectory } from "./state-directory.ts";

export const FIXED_OPTIONS = [
  "--json",
  "--skip-git-repo-check",
  "--ignore-user-config",
  "--ignore-rules",
];

/** Codex cuts output at 10,000 tokens even if the model asks for more, as a long file needs. */
const LIBRARY_OUTPUT_TOKENS = 32_000;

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

function listArguments(choice: Choice, request: LaunchRequest, policy: Policy): string[] {
  const { settings, auth, cwd } = choice;
  const { sandbox, network, access } = policy;
  return [
    ...["exec", ...FIXED_OPTIONS, "--cd", cwd],
    ...(needsUserHome(choice) ? ["--ephemeral"] : []),
    ...(sandbox === "workspace-write"
      ? selectProfile(access, network)
      : option("--sandbox", sandbox)),
    ...option("--model", settings.get(general.model)),
    ...access.roots.slice(1).flatMap((directory) => ["--add-dir", directory]),
    ...overrides({
      approval_policy: settings.get(rows.approvalPolicy),
      model_reasoning_effort: settings.get(rows.reasoningEffort),
      tool_output_token_limit: request.library && LIBRARY_OUTPUT_TOKENS,
      developer_instructions: request.instructions,
    }),
    ...isolationOverrides(choice, request.admitted.version),
    ...providerOverrides(auth),
    "-",
  ];
}

function selectHome(home: string, { variables }: Auth): Launch["env"] {
  return {
    CODEX_HOME: home,
    CODEX_SQLITE_HOME: undefined,
    OPENAI_API_KEY: variables.OPENAI_API_KEY ?? variables.CODEX_API_KEY,
    CODEX_API_KEY: undefined,
  };
}

function plan(choice: Choice, added: string[], request: LaunchRequest): Launch {
  const { settings, auth, cwd, env } = choice;
  const { task, library } = request;
  const { temporary } = request.directory;
  const { route } = auth.profile;
  // Codex keeps its helper programs, which it runs unconfined, out of a home inside TMPDIR.
  const home = needsUserHome(choice) ? undefined : join(temporary, "codex");
  const cache = realDirectory(library?.cache ?? cacheDirectory(env));
  const access = planAccess({ cwd, added, cache, home, library });
  const policy = {
    sandbox: settings.get(rows.sandbox),
    network: settings.get(rows.network),
    access,
  };
  const writes = policy.sandbox === "workspace-write";
  const state = writes ? access.state : undefined;
  const scaffolding: string[] = [];
  return {
    args: listArguments(choice, request, policy),
    env: home ? selectHome(home, auth) : {},
    directories: home ? [home] : [],
    files: {},
    litter: writes ? absentMountPoints([...access.roots, ...(state ? [state] : [])]) : [],
    prepare(guardian): void {
      if (home && route === "login") {
        // Codex saves a refreshed token through the link, so there is never a second copy.
        symlinkSync(join(locateUserHome(choice), LOGIN_FILE), join(home, LOGIN_FILE));
      }
      if (!state) return;
      holdStateDirectory(state, (litter) => {
        scaffolding.push(...litter);
        guardian.expectLitter(litter);
      });
    },
    session: new CodexSession({ task, temporary, policy, scaffolding, route }),
  };
}

function warnings(choice: Choice): Warning[] {
  const found: Warning[] = [];
  if (choice.settings.get(rows.sandbox) === undefined) {
    const message =
      "No permission mode is set, so Codex will be refused writes. --permission-mode workspace-write allows them.";
    found.push({ code: "WRITES_REFUSED", message });
  }
  const instructions = join(locateUserHome(choice), "AGENTS.md");
  if (needsUserHome(choice) && existsSync(instructions)) {
    const message = `Codex will also follow ${instructions}. --auth-profile ${apiKey.id} leaves it out.`;
    found.push({ code: "AMBIENT_INSTRUCTIONS", message });
  }
  return found;
}

function checkAddedDirectories(choice: Choice): string[] {
  const directories = extraDirectories(rows.addDirs, choice);
  const cache = realDirectory(cacheDirectory(choice.env));
  const cached = cache && directories.find((directory) => isWithin(cache, directory));
  if (!cached) return directories;
  const reason = `${cached} is in prose's cache, which stays read-only.`;
  throw choice.settings.reject(rows.addDirs, reason, "Remove it here.");
}

export function configure(choice: Choice): Configured {
  const directories = checkAddedDirectories(choice);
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
