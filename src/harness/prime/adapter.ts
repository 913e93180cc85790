import { join } from "node:path";
import type { Adapter, Choice, Launch, LaunchRequest } from "../adapter.ts";
import { rpcAdapter } from "../rpc/adapter.ts";
import { type Model, modelsFile } from "../rpc/model.ts";
import { newDaemon } from "./daemon.ts";
import { PrimeSession } from "./session.ts";

const FIXED_OPTIONS = [
  ...["--mode", "rpc", "--no-extensions", "--no-skills"],
  ...["--no-prompt-templates", "--no-themes", "--no-context-files"],
  // Empty, it keeps Prime's own prompt; absent, any SYSTEM.md would replace that.
  ...["--system-prompt", ""],
];

/** Refining spends model calls on notes for later sessions, which a private store never has. */
const PRIVATE_SETTINGS = JSON.stringify({ autoRefine: { enabled: false } });

function storeFiles({ auth }: Choice, model: Model, store: string): Launch["files"] {
  return {
    [join(store, "settings.json")]: PRIVATE_SETTINGS,
    ...(auth.providerUrl && {
      [join(store, "models.json")]: modelsFile(model, auth, auth.providerUrl),
    }),
  };
}

function plan(choice: Choice, model: Model, request: LaunchRequest): Launch {
  const { instructions, task, admitted, directory } = request;
  const daemon = newDaemon(choice.env, admitted.version);
  const kernelPath = join(directory.path, "kernel.md");
  const sessions = join(directory.path, "sessions");
  const store = choice.auth.profile.route === "key" ? join(directory.path, "prime") : undefined;
  return {
    args: [
      ...FIXED_OPTIONS,
      ...["--session-dir", sessions, "--daemon-socket", daemon.socket, "--cwd", choice.cwd],
      ...["--append-system-prompt", kernelPath, "--model", model.name],
    ],
    env: {
      PRIME_AGENT_TELEMETRY: "0",
      PRIME_AGENT_CODING_AGENT_DIR: store,
      // Its tool would run the user's IPython start-up files, and keep a history of the run.
      IPYTHONDIR: store && join(store, "ipython"),
      // Or it would install whatever packages the workspace's settings name, and run their scripts.
      PI_OFFLINE: "1",
    },
    directories: [daemon.directory, sessions, ...(store ? [store] : [])],
    files: { [kernelPath]: instructions, ...(store && storeFiles(choice, model, store)) },
    session: new PrimeSession({ choice, model, task }, daemon, sessions),
  };
}

export const configure: Adapter = rpcAdapter(plan, {
  ".prime/agent/settings.json": "Prime takes settings, its shell among them, from",
});
