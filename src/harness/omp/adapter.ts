// Plans the launch of OMP: its options, its variables and the files of the private directory.
import { join, relative } from "node:path";
import { shared } from "../../contract/settings.ts";
import { homeDirectory } from "../../platform/environment.ts";
import {
  type Adapter,
  type AdapterInput,
  type Launch,
  type LaunchRequest,
  option,
} from "../adapter.ts";
import { type Payer, type Route, withoutV1 } from "../auth/profile.ts";
import type { Model } from "../provider-model.ts";
import { createRpcAdapter, listRouteVariables, writeModelsFile } from "../rpc/adapter.ts";
import { maskDotenv } from "./dotenv.ts";
import { chooseCompat, dropLostImages, writeOverlay, writeSubagentRule } from "./launch-files.ts";
import { writeServersFile } from "./servers.ts";
import { OmpSession } from "./session.ts";
import WATCHER from "./watcher.mjs" with { type: "text" };

const FIXED_OPTIONS = [
  ...["--mode", "rpc", "--no-extensions", "--no-skills"],
  ...["--no-lsp", "--no-title"],
  // An empty value keeps OMP's own prompt. Without the option, any SYSTEM.md would replace it.
  ...["--system-prompt", ""],
];

/** OMP's web search calls Anthropic with the key, and takes no address from the models file. */
function routeSearch({ profile }: Payer, { providerUrl }: Route): Launch["env"] {
  if (profile.id !== "anthropic" || !providerUrl) return {};
  return { ANTHROPIC_SEARCH_BASE_URL: withoutV1(providerUrl) };
}

function planLaunch(config: AdapterInput, model: Model, request: LaunchRequest): Launch {
  const { payer, env } = config;
  const { instructions, route, directory, history } = request;
  const kernelPath = join(directory.path, "kernel.md");
  const overlayPath = join(directory.path, "overlay.yml");
  const watcherPath = join(directory.path, "watcher.js");
  // An extension package with no code: only the subagents' rule and the MCP servers.
  const extension = join(directory.path, "extension");
  // A key profile gets a stand-in for all of ~/.omp: logins, settings, its .env and its logs.
  const root = join(directory.path, "omp");
  const store = payer.profile.kind === "key" ? join(root, "agent") : undefined;
  const compat = chooseCompat(model, route);
  const resumed = history?.file;
  return {
    args: [
      ...FIXED_OPTIONS,
      ...(history
        ? ["--session-dir", history.directory, ...option("--resume", resumed)]
        : ["--no-session"]),
      ...["--cwd", config.cwd, "--append-system-prompt", kernelPath],
      ...["--model", model.name, "--config", overlayPath],
      ...["--extension", extension, "--extension", watcherPath],
    ],
    env: {
      ...maskDotenv({ ...env, ...route.variables }, model),
      ...listRouteVariables(route),
      ...routeSearch(payer, route),
      // OMP joins PI_CONFIG_DIR to HOME, even if it is absolute.
      ...(store && {
        PI_CONFIG_DIR: relative(homeDirectory(env), root),
        PI_CODING_AGENT_DIR: store,
      }),
      // From 19 on, this keeps out the workspace's settings and subagents.
      OMP_UNTRUSTED_PROJECT: "1",
      // On a login, OMP would hand its services to the user's own daemon, which outlives the run.
      OMP_DAEMON_DIR: join(directory.path, "daemon"),
      // OMP calls Anthropic past the usual proxy variables, and heeds only its own.
      PI_PROXY_ANTHROPIC: env.HTTPS_PROXY ?? env.https_proxy,
      // OMP would give up after five minutes with no event. Its wait for the first follows this too.
      PI_STREAM_IDLE_TIMEOUT_MS: env.PI_STREAM_IDLE_TIMEOUT_MS ?? String(request.remainingMs),
    },
    directories: [join(extension, "rules"), ...(store ? [store] : [])],
    files: {
      ...(store && { [join(store, "models.yml")]: writeModelsFile(model, payer, route, compat) }),
      ...(store && resumed && { [resumed]: dropLostImages(resumed, store) }),
      [join(extension, "rules/kernel.md")]: writeSubagentRule(request),
      [join(extension, ".mcp.json")]: writeServersFile(request),
      [kernelPath]: instructions,
      [watcherPath]: WATCHER,
      [overlayPath]: writeOverlay(model, config.settings.get(shared.web)),
    },
    createSession: () => new OmpSession({ ...request, config, model }),
  };
}

export const configure: Adapter = createRpcAdapter(planLaunch, {
  ".omp/config.yml": "OMP 18 takes the models of its subagents from",
  ".omp/agents": "OMP 18 offers the model the subagents in",
});
