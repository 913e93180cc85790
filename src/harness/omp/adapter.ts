import { join, relative } from "node:path";
import { homeDirectory } from "../../platform/user-directories.ts";
import type { Adapter, Choice, Launch, LaunchRequest } from "../adapter.ts";
import { type Auth, withoutV1 } from "../auth.ts";
import { rpcAdapter } from "../rpc/adapter.ts";
import { type Model, modelsFile } from "../rpc/model.ts";
import { dotenvMasks } from "./dotenv.ts";
import { overlay } from "./overlay.ts";
import { OmpSession } from "./session.ts";
import { planSubagentRule } from "./subagent-rule.ts";

const FIXED_OPTIONS = [
  ...["--mode", "rpc", "--no-session", "--no-extensions", "--no-skills"],
  ...["--no-lsp", "--no-title"],
  // Empty, it keeps OMP's own prompt; absent, any SYSTEM.md would replace that.
  ...["--system-prompt", ""],
];

type Store = Pick<Launch, "env" | "directories" | "files">;

/** A key profile gets a stand-in for all of ~/.omp: logins, settings, its .env and its logs. */
function storeOf({ auth, env }: Choice, model: Model, root: string): Store {
  if (auth.profile.route === "login") return { env: {}, directories: [], files: {} };
  const agent = join(root, "agent");
  return {
    // OMP joins PI_CONFIG_DIR to HOME, even if it is absolute.
    env: { PI_CONFIG_DIR: relative(homeDirectory(env), root), PI_CODING_AGENT_DIR: agent },
    directories: [root, agent],
    files: auth.providerUrl
      ? { [join(agent, "models.yml")]: modelsFile(model, auth, auth.providerUrl) }
      : {},
  };
}

/** OMP's web search calls Anthropic with the key, and takes no address from the models file. */
function searchRoute({ profile, providerUrl }: Auth): Launch["env"] {
  if (profile.id !== "anthropic" || !providerUrl) return {};
  return { ANTHROPIC_SEARCH_BASE_URL: withoutV1(providerUrl) };
}

function plan(
  choice: Choice,
  model: Model,
  { instructions, task, directory }: LaunchRequest,
): Launch {
  const kernelPath = join(directory.path, "kernel.md");
  const overlayPath = join(directory.path, "overlay.yml");
  const store = storeOf(choice, model, join(directory.path, "omp"));
  const rule = planSubagentRule(instructions, join(directory.path, "subagents"));
  return {
    args: [
      ...FIXED_OPTIONS,
      ...["--cwd", choice.cwd, "--append-system-prompt", kernelPath],
      ...["--model", model.name, "--config", overlayPath],
      ...rule.args,
    ],
    env: { ...dotenvMasks(choice, model), ...searchRoute(choice.auth), ...store.env },
    directories: [...store.directories, ...rule.directories],
    files: {
      ...store.files,
      ...rule.files,
      [kernelPath]: instructions,
      [overlayPath]: overlay(model),
    },
    session: new OmpSession({ choice, model, task }),
  };
}

export const configure: Adapter = rpcAdapter(plan, {
  ".omp/config.yml": "OMP takes the models of its subagents from",
  ".omp/agents": "OMP offers the model the subagents in",
});
