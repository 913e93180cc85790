// Plans the launch of Prime, with a daemon of its own. For a sandbox, it looks for Prime's Python in HOME.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { RunnerError } from "../../contract/errors.ts";
import { shared } from "../../contract/settings.ts";
import { homeDirectory } from "../../platform/environment.ts";
import { expandHome } from "../../platform/paths.ts";
import {
  type AdapterInput,
  type ConfiguredAdapter,
  describeEndpoints,
  type Launch,
  type LaunchRequest,
  option,
} from "../adapter.ts";
import {
  createRpcAdapter,
  listRouteVariables,
  type RpcSetup,
  writeModelsFile,
} from "../rpc/adapter.ts";
import { DIRECTORY_PREFIX, locateDaemon } from "./daemon.ts";
import { describeInstall } from "./install-command.ts";
import { PrimeSession } from "./session.ts";

/** Prime writes this file last, so a Python environment without it is half made. */
const READY_FILE = ".bootstrap-version";

/**
 * Prime sets up its Python online, in HOME. In a sandbox it has neither, so it is shown the user's.
 * This looks where Prime does. Undefined outside a sandbox, and if Prime has none yet.
 */
function findConfinedPython({ access, env, cwd }: AdapterInput): string | undefined {
  if (!access.isSandboxed) return undefined;
  const locate = (path: string): string => resolve(cwd, expandHome(path, homeDirectory(env)));
  if (env.PRIME_AGENT_KERNEL_PYTHON)
    return [locate(env.PRIME_AGENT_KERNEL_PYTHON)].find(existsSync);
  const environments = env.PRIME_AGENT_KERNEL_VENV
    ? [env.PRIME_AGENT_KERNEL_VENV]
    : ["~/.prime", `${env.XDG_DATA_HOME || "~/.local/share"}/prime`].map(
        (root) => `${root}/agent/kernel-venv`,
      );
  return environments
    .map(locate)
    .filter((path) => existsSync(join(path, READY_FILE)))
    .map((path) => join(path, "bin/python"))
    .find(existsSync);
}

/** Without a Python, Prime's one tool fails, and the model would be paid for nothing. */
function requireConfinedPython(config: AdapterInput, version: string): string | undefined {
  const python = findConfinedPython(config);
  if (python || !config.access.isSandboxed) return python;
  const named = config.env.PRIME_AGENT_KERNEL_PYTHON;
  const reason = named
    ? `PRIME_AGENT_KERNEL_PYTHON names ${named}, which does not exist.`
    : "Prime has not set up its Python yet, and cannot do that in the sandbox.";
  const action = named
    ? "Correct it, or unset it."
    : `Have its installer do it: ${describeInstall(version)}`;
  throw new RunnerError("HARNESS_UNAVAILABLE", { reason, action });
}

const FIXED_OPTIONS = [
  ...["--mode", "rpc", "--no-extensions", "--no-skills"],
  ...["--no-prompt-templates", "--no-themes", "--no-context-files"],
  // An empty value keeps Prime's own prompt. Without the option, any SYSTEM.md would replace it.
  ...["--system-prompt", ""],
];

/** Prime signs in to servers of these names by itself, and ignores ours. */
const RESERVED_SERVERS = ["linear", "notion"];

function writeSettings({ mcpEndpoints, remainingMs }: LaunchRequest): string {
  const renamed = mcpEndpoints.map((one) =>
    RESERVED_SERVERS.includes(one.name) ? { ...one, name: `${one.name}-server` } : one,
  );
  return JSON.stringify({
    // Refining spends model calls on notes for later sessions, which a private store never has.
    autoRefine: { enabled: false },
    // Prime would retry a request after ten minutes with no header.
    retry: { provider: { timeoutMs: remainingMs } },
    ...(renamed.length > 0 && describeEndpoints(renamed, { callTimeoutMs: remainingMs })),
  });
}

function planLaunch(setup: RpcSetup): Launch {
  const { config, model, instructions, route, admitted, directory, history } = setup;
  const daemonName = DIRECTORY_PREFIX + crypto.randomUUID().slice(-12);
  const daemon = locateDaemon(join(dirname(directory.path), daemonName), admitted.version);
  const python = requireConfinedPython(config, admitted.version);
  const kernelPath = join(directory.path, "kernel.md");
  const sessions = history?.directory ?? join(directory.path, "sessions");
  const store = config.payer.profile.kind === "key" ? join(directory.path, "prime") : undefined;
  if (!store && config.settings.get(shared.mcpConfig)) {
    const reason = "Prime takes MCP servers only from its settings, which on a login are your own.";
    throw config.settings.reject(shared.mcpConfig, reason, "Choose a key with --auth-profile.");
  }
  return {
    args: [
      ...FIXED_OPTIONS,
      ...["--session-dir", sessions, "--daemon-socket", daemon.socket, "--cwd", config.cwd],
      ...["--append-system-prompt", kernelPath, "--model", model.name],
      ...option("--resume", history?.file),
    ],
    env: {
      ...listRouteVariables(route),
      PRIME_AGENT_TELEMETRY: "0",
      PRIME_AGENT_CODING_AGENT_DIR: store,
      // Prime's Python tool would run the user's IPython start-up files, and keep a history.
      IPYTHONDIR: store && join(store, "ipython"),
      // Online, Prime installs the packages that the workspace's settings name, with their scripts.
      PI_OFFLINE: "1",
      ...(python && { PRIME_AGENT_KERNEL_PYTHON: python }),
    },
    directories: [daemon.directory, sessions, ...(store ? [store] : [])],
    files: {
      [kernelPath]: instructions,
      ...(store && {
        [join(store, "settings.json")]: writeSettings(setup),
        [join(store, "models.json")]: writeModelsFile(setup),
      }),
    },
    createSession: () => new PrimeSession(setup, daemon, sessions),
  };
}

const configureRpc = createRpcAdapter(planLaunch, {
  ".prime/agent/settings.json": "Prime takes settings, its shell among them, from",
});

export function configure(config: AdapterInput): ConfiguredAdapter {
  const python = findConfinedPython(config);
  return { ...configureRpc(config), helperPrograms: python ? [python] : [] };
}
