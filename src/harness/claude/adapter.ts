import { join } from "node:path";
import type { NativeBlocks } from "../../contract/result.ts";
import { general, shared } from "../../contract/settings.ts";
import type { Choice, Configured, Launch, LaunchRequest } from "../adapter.ts";
import { type Auth, withoutV1, withV1 } from "../auth.ts";
import { option } from "../option.ts";
import { type Access, accessWarnings, chooseAccess, WORKSPACE_TOOLS } from "./access.ts";
import { apiKey, bedrock, vertex } from "./index.ts";
import { listPermissionArguments } from "./permissions.ts";
import { ClaudeSession } from "./session.ts";
import { WORKSPACE_PROFILE } from "./settings.ts";
import { reviewUserSettings } from "./user-settings.ts";

/** The oldest version known to read the subagents' prompt from a file. */
const SUBAGENT_FILE_SINCE = "2.1.358";

/** With a key and no settings to load, nothing of the user's Claude directory is needed. */
function hasPrivateConfig(auth: Auth, access: Access): boolean {
  return access.workspaceTools && auth.profile === apiKey;
}

function routeVariables({ profile, providerUrl }: Auth): Launch["env"] {
  const env: Launch["env"] = {};
  if (profile === bedrock) env.CLAUDE_CODE_USE_BEDROCK = "1";
  if (profile === vertex) env.CLAUDE_CODE_USE_VERTEX = "1";
  const variable = profile.providerUrl?.variable;
  // Claude adds /v1 itself, except on Vertex.
  if (variable && providerUrl)
    env[variable] = (profile === vertex ? withV1 : withoutV1)(providerUrl);
  return env;
}

function accessArguments(access: Access, { library }: LaunchRequest): string[] {
  return [
    // A project's settings can redirect the key or run a helper, so no route loads them.
    ...["--safe-mode", "--setting-sources", access.workspaceTools ? "" : "user"],
    ...(access.workspaceTools ? ["--tools", WORKSPACE_TOOLS.join(",")] : []),
    ...listPermissionArguments(access, library),
  ];
}

function subagentArguments(
  { admitted, instructions }: LaunchRequest,
  kernelFile: string,
): string[] {
  return Bun.semver.order(admitted.version, SUBAGENT_FILE_SINCE) >= 0
    ? ["--append-subagent-system-prompt-file", kernelFile]
    : ["--append-subagent-system-prompt", instructions];
}

function plan({ settings, auth }: Choice, access: Access, request: LaunchRequest): Launch {
  const kernelFile = join(request.directory.path, "kernel.md");
  const configDirectory = join(request.directory.path, "claude");
  const privateConfig = hasPrivateConfig(auth, access);
  const bare = auth.profile === apiKey && !access.workspaceTools;
  return {
    args: [
      ...accessArguments(access, request),
      ...["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
      ...["--no-session-persistence", "--append-system-prompt-file", kernelFile],
      // Bare mode has no Agent tool.
      ...(bare ? ["--bare"] : subagentArguments(request, kernelFile)),
      ...option("--model", settings.get(general.model)),
      ...option("--max-budget-usd", settings.get(shared.maxCost)),
      ...option("--max-turns", settings.get(shared.nativeMaxTurns)),
    ],
    env: {
      // Also drops a billed request for a session title.
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      ...routeVariables(auth),
      ...(privateConfig && { CLAUDE_CONFIG_DIR: configDirectory }),
    },
    directories: privateConfig ? [configDirectory] : [],
    files: { [kernelFile]: request.instructions },
    session: new ClaudeSession({
      task: request.task,
      access: { ...access, library: request.library?.directory },
      route: auth.profile.route,
      requiredKeySource: privateConfig ? "ANTHROPIC_API_KEY" : undefined,
    }),
  };
}

function blocks(auth: Auth, access: Access): NativeBlocks {
  if (!access.workspaceTools) return {};
  return {
    nativeConfiguration: {
      profile: WORKSPACE_PROFILE,
      toolsRequested: WORKSPACE_TOOLS,
      additionalDirectories: access.directories,
      allowedToolRules: access.allowed,
      deniedToolRules: access.denied,
      permissionMode: access.mode ?? null,
      authProfile: auth.profile.id,
      configOwnership: hasPrivateConfig(auth, access) ? "runner-private" : "native-auth-store",
      observed: null,
    },
  };
}

export function configure(choice: Choice): Configured {
  const access = chooseAccess(choice);
  const { ifLoaded, ifSkipped } = reviewUserSettings(choice.env);
  const { route, needs } = choice.auth.profile;
  return {
    warnings: [...accessWarnings(access), ...(access.workspaceTools ? [] : ifLoaded)],
    advice: access.workspaceTools ? ifSkipped : [],
    authReadiness: route === "key" && !needs ? "unknown" : undefined,
    blocks: () => blocks(choice.auth, access),
    plan: (request) => plan(choice, access, request),
  };
}
