import { existsSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Warning } from "../../contract/result.ts";
import { general } from "../../contract/settings.ts";
import { isWithin } from "../../platform/paths.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { cacheDirectory } from "../../platform/user-directories.ts";
import type { AdapterInput, ConfiguredAdapter, Launch, LaunchRequest } from "../adapter.ts";
import type { Payer, Route } from "../auth/profile.ts";
import { withV1 } from "../auth/provider-url.ts";
import { resolveDirectories } from "../extra-directories.ts";
import { precedes } from "../install/admitted-versions.ts";
import { option } from "../option.ts";
import { planAccess, selectProfile } from "./access.ts";
import { LOGIN_FILE, locateUserHome, needsUserHome } from "./home.ts";
import { listAbsentMountPoints } from "./mount-points.ts";
import { toOverrides } from "./overrides.ts";
import { apiKey } from "./profiles.ts";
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
function overrideProvider({ profile }: Payer, { providerUrl }: Route): string[] {
  if (profile !== apiKey) return [];
  return toOverrides({
    model_provider: "prose",
    "model_providers.prose": {
      name: "prose",
      base_url: withV1(providerUrl ?? "https://api.openai.com"),
      env_key: "OPENAI_API_KEY",
      wire_api: "responses",
    },
  });
}

function listAncestors(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...listAncestors(dirname(path))];
}

function overrideAmbient({ cwd, settings }: AdapterInput, version: string): string[] {
  // Left undecided, 0.149 marks a writable repository as trusted. Marked either way, it defaults to
  // workspace-write. Later versions would refuse every command in one that is marked untrusted.
  const wouldTrust = settings.get(rows.sandbox) && precedes(version, "0.150.0");
  const untrusted = listAncestors(cwd).map((path) => [path, { trust_level: "untrusted" }]);
  return toOverrides({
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

function listArguments(config: AdapterInput, request: LaunchRequest, policy: Policy): string[] {
  const { settings, payer, cwd } = config;
  const { sandbox, network, access } = policy;
  return [
    ...["exec", ...FIXED_OPTIONS, "--cd", cwd],
    ...(needsUserHome(config) ? ["--ephemeral"] : []),
    ...(sandbox === "workspace-write"
      ? selectProfile(access, network)
      : option("--sandbox", sandbox)),
    ...option("--model", settings.get(general.model)),
    ...access.roots.slice(1).flatMap((directory) => ["--add-dir", directory]),
    ...toOverrides({
      approval_policy: settings.get(rows.approvalPolicy),
      model_reasoning_effort: settings.get(rows.reasoningEffort),
      tool_output_token_limit: request.library && LIBRARY_OUTPUT_TOKENS,
      developer_instructions: request.instructions,
    }),
    ...overrideAmbient(config, request.admitted.version),
    ...overrideProvider(payer, request.route),
    "-",
  ];
}

function selectHome(home: string, { variables }: Route): Launch["env"] {
  return {
    CODEX_HOME: home,
    CODEX_SQLITE_HOME: undefined,
    OPENAI_API_KEY: variables.OPENAI_API_KEY ?? variables.CODEX_API_KEY,
    CODEX_API_KEY: undefined,
  };
}

function planLaunch(config: AdapterInput, added: string[], request: LaunchRequest): Launch {
  const { settings, payer, cwd, env } = config;
  const { input, library } = request;
  const { temporary } = request.directory;
  const { kind: profileKind } = payer.profile;
  // Codex keeps its helper programs, which it runs unconfined, out of a home inside TMPDIR.
  const home = needsUserHome(config) ? undefined : join(temporary, "codex");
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
    args: listArguments(config, request, policy),
    env: home ? selectHome(home, request.route) : {},
    directories: home ? [home] : [],
    files: {},
    litter: writes ? listAbsentMountPoints([...access.roots, ...(state ? [state] : [])]) : [],
    prepare(guardian): void {
      if (home && profileKind === "login") {
        // Codex saves a refreshed token through the link, so there is never a second copy.
        rmSync(join(home, LOGIN_FILE), { force: true });
        symlinkSync(join(locateUserHome(config), LOGIN_FILE), join(home, LOGIN_FILE));
      }
      if (!state) return;
      holdStateDirectory(state, (litter) => {
        scaffolding.push(...litter);
        guardian.expectLitter(litter);
      });
    },
    createSession: () => new CodexSession({ input, temporary, policy, scaffolding, profileKind }),
  };
}

function listWarnings(config: AdapterInput): Warning[] {
  const found: Warning[] = [];
  if (config.settings.get(rows.sandbox) === undefined) {
    const message =
      "No permission mode is set, so Codex will be refused writes. --permission-mode workspace-write allows them.";
    found.push({ code: "WRITES_REFUSED", message });
  }
  const instructions = join(locateUserHome(config), "AGENTS.md");
  if (needsUserHome(config) && existsSync(instructions)) {
    const message = `Codex will also follow ${instructions}. --auth-profile ${apiKey.id} leaves it out.`;
    found.push({ code: "AMBIENT_INSTRUCTIONS", message });
  }
  return found;
}

function checkAddedDirectories(config: AdapterInput): string[] {
  const directories = resolveDirectories(rows.addDirs, config);
  const cache = realDirectory(cacheDirectory(config.env));
  const cached = cache && directories.find((directory) => isWithin(cache, directory));
  if (!cached) return directories;
  const reason = `${cached} is in prose's cache, which stays read-only.`;
  throw config.settings.reject(rows.addDirs, reason, "Remove it here.");
}

export function configure(config: AdapterInput): ConfiguredAdapter {
  const directories = checkAddedDirectories(config);
  const policy = config.settings.get(rows.compatibility);
  return {
    warnings: listWarnings(config),
    reportFields(admitted) {
      if (!admitted) return { codexCompatibility: { qualification: "unknown", policy } };
      const qualification = admitted.grounds === "attempted" ? "unqualified" : "qualified";
      return { codexCompatibility: { qualification, policy } };
    },
    planLaunch: (request) => planLaunch(config, directories, request),
  };
}
