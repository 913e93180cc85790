import { dirname, join } from "node:path";
import type { Adapter, AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { createRpcAdapter } from "../rpc/adapter.ts";
import { listRouteVariables, type Model, writeModelsFile } from "../rpc/model.ts";
import { planDaemon } from "./daemon.ts";
import { PrimeSession } from "./session.ts";

const FIXED_OPTIONS = [
  ...["--mode", "rpc", "--no-extensions", "--no-skills"],
  ...["--no-prompt-templates", "--no-themes", "--no-context-files"],
  // An empty value keeps Prime's own prompt. Without the option, any SYSTEM.md would replace it.
  ...["--system-prompt", ""],
];

/** Refining spends model calls on notes for later sessions, which a private store never has. */
const PRIVATE_SETTINGS = JSON.stringify({ autoRefine: { enabled: false } });

function planLaunch(config: AdapterInput, model: Model, request: LaunchRequest): Launch {
  const { instructions, input, route, admitted, directory } = request;
  const daemon = planDaemon(dirname(directory.path), admitted.version);
  const kernelPath = join(directory.path, "kernel.md");
  // A new one for each turn, since we read whichever session file is in it.
  const sessions = join(directory.path, `sessions-${crypto.randomUUID().slice(-6)}`);
  const store = config.payer.profile.kind === "key" ? join(directory.path, "prime") : undefined;
  return {
    args: [
      ...FIXED_OPTIONS,
      ...["--session-dir", sessions, "--daemon-socket", daemon.socket, "--cwd", config.cwd],
      ...["--append-system-prompt", kernelPath, "--model", model.name],
    ],
    env: {
      ...listRouteVariables(route),
      PRIME_AGENT_TELEMETRY: "0",
      PRIME_AGENT_CODING_AGENT_DIR: store,
      // Prime's Python tool would run the user's IPython start-up files, and keep a history.
      IPYTHONDIR: store && join(store, "ipython"),
      // Online, Prime installs the packages that the workspace's settings name, with their scripts.
      PI_OFFLINE: "1",
    },
    directories: [daemon.directory, sessions, ...(store ? [store] : [])],
    files: {
      [kernelPath]: instructions,
      ...(store && {
        [join(store, "settings.json")]: PRIVATE_SETTINGS,
        [join(store, "models.json")]: writeModelsFile(model, config.payer, route),
      }),
    },
    createSession: (redactor) =>
      new PrimeSession({ config, model, route, input }, daemon, sessions, redactor),
  };
}

export const configure: Adapter = createRpcAdapter(planLaunch, {
  ".prime/agent/settings.json": "Prime takes settings, its shell among them, from",
});
