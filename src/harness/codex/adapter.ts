// Checks the settings for Codex, and plans the launch of `codex exec`.

import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { NO_UPDATE_CHECKS } from "../../contract/reach.ts";
import type { Warning } from "../../contract/result.ts";
import { general, shared } from "../../contract/settings.ts";
import { cacheDirectory } from "../../platform/environment.ts";
import { isWithin, realDirectory } from "../../platform/paths.ts";
import {
  type AdapterInput,
  type ConfiguredAdapter,
  type Launch,
  type LaunchRequest,
  option,
  type Session,
} from "../adapter.ts";
import { resolveDirectories } from "../extra-directories.ts";
import type { Harness } from "../harness.ts";
import { discoveryError } from "../install/discovery.ts";
import { type Probe, precedes } from "../install/versions.ts";
import { describeMode, warnOfRefusedWrites } from "../permission-mode.ts";
import { chooseMode, listGranted, planAccess, selectPermissions } from "./access.ts";
import {
  linkLogin,
  listConfigArguments,
  listConfigVariables,
  locateUserHome,
  needsUserHome,
  warnOfSkippedGateway,
} from "./config.ts";
import * as sandbox from "./own-sandbox.ts";
import { apiKey, codexSettings as rows } from "./settings.ts";

const FIXED_OPTIONS = ["--json", "--skip-git-repo-check", "--ignore-user-config"];
const VARYING_OPTIONS = ["--ephemeral", "--cd", "--ignore-rules", "--sandbox", "--model", "-c"];
/** The name of a history file ends with the id of its thread. */
const THREAD_ID_CHARACTERS = 36;

/** Codex refuses `rm -f` in every mode, wherever it stands in a command, unless a rule matches. */
const ANY_COMMAND =
  'prefix_rule(pattern = [["rm", "sudo", "env", "trap", "sh", "bash", "zsh"]], decision = "allow")\n';

/** The first release whose proxy was seen to keep to a list of hosts. */
const KEEPS_HOSTS = "0.149.0";

/** For `--codex-compatibility probe`: throws unless `codex exec --help` shows every option that we pass. */
export async function requireOptions(codex: Harness, probe: Probe): Promise<true> {
  const shown = new Set((await probe(["exec", "--help"])).output.match(/(?<!\S)--?[\w-]+/g));
  const missing = [...FIXED_OPTIONS, ...VARYING_OPTIONS].filter((name) => !shown.has(name));
  if (missing.length === 0) return true;
  throw discoveryError("HARNESS_INCOMPATIBLE", codex, {
    reason: `\`codex exec --help\` does not show ${missing.join(", ")}.`,
    action: `Install an admitted version: ${codex.installCommand}`,
    compatibilityStatus: "incompatible",
  });
}

/** HOME and /tmp are closed to commands, and toolchains fail without a place to write. */
function divertCaches({ env }: AdapterInput, temporary: string): Launch["env"] {
  return {
    ...NO_UPDATE_CHECKS,
    XDG_CACHE_HOME: join(temporary, "cache"),
    npm_config_cache: join(temporary, "npm"),
    GOMODCACHE: join(temporary, "go"),
    CARGO_HOME: join(temporary, "cargo"),
    GRADLE_USER_HOME: join(temporary, "gradle"),
    JAVA_TOOL_OPTIONS: `"-Djava.io.tmpdir=${temporary}" "-Dmaven.repo.local=${temporary}/maven" ${env.JAVA_TOOL_OPTIONS ?? ""}`,
  };
}

/** Refuses a list that Codex would make wider than it is. */
function checkHosts({ settings, access }: AdapterInput, { reach, admitted }: LaunchRequest): void {
  if (!reach || access.hosts.length === 0) return;
  if (precedes(admitted.version, KEEPS_HOSTS)) {
    const reason = `Codex ${admitted.version} cannot keep to the hosts of --allow-host.`;
    throw settings.reject(general.allowHosts, reason, "Install a newer Codex.");
  }
  const entry = access.hosts.find((host) => /:\d+$/.test(host));
  if (!entry) return;
  const reason = `Codex's own sandbox cannot limit --allow-host to a port, as ${entry} asks.`;
  throw settings.reject(general.allowHosts, reason, "Name the host alone, to allow all its ports.");
}

/** A sandbox that shows only some paths shows them by their real names alone. */
function resolvePath({ env }: AdapterInput): Launch["env"] {
  const resolve = (entry: string): string => (isAbsolute(entry) && realDirectory(entry)) || entry;
  return { PATH: env.PATH?.split(":").map(resolve).join(":") };
}

function planLaunch(config: AdapterInput, roots: string[], request: LaunchRequest): Launch {
  const { directory, parallel, history, answerSchema } = request;
  const { kind: profileKind } = config.payer.profile;
  // In a home inside its TMPDIR, Codex would make no helper programs, such as apply_patch.
  const home = needsUserHome(config) ? undefined : join(directory.path, "codex");
  checkHosts(config, request);
  const access = planAccess(config, roots, home, request);
  const open = listGranted(access.grants, "write");
  const shared = parallel ? open.filter((path) => !isWithin(config.cwd, path)) : [];
  const madeDirectories: string[] = [];
  const resumedId = history?.file?.replace(/\.jsonl$/, "").slice(-THREAD_ID_CHARACTERS);
  const schemaFile = join(directory.path, "answer-schema.json");
  const schema = answerSchema?.isClosed ? JSON.stringify(answerSchema.schema) : undefined;
  return {
    args: [
      ...["exec", ...FIXED_OPTIONS, "--cd", config.cwd],
      ...(home ? [] : ["--ephemeral"]),
      ...(access.rules ? [] : ["--ignore-rules"]),
      ...selectPermissions(access),
      ...option("--model", config.settings.get(general.model)),
      ...listConfigArguments(config, request),
      ...option("--output-schema", schema && schemaFile),
      ...option("resume", resumedId),
      "-",
    ],
    env: {
      ...(access.mode !== "danger-full-access" && !access.grants["/"] && resolvePath(config)),
      ...(request.reach && divertCaches(config, directory.temporary)),
      ...listConfigVariables(config, request, home),
    },
    directories: [home, access.rules].flatMap((path) => path ?? []),
    files: {
      [schemaFile]: schema,
      ...(access.rules && { [join(access.rules, "prose.rules")]: ANY_COMMAND }),
    },
    placeholders: sandbox.listAbsentMountPoints(access),
    prepare(guardian): void {
      if (home && profileKind === "login") linkLogin(home, config);
      const state = open.filter((path) => path === access.state);
      for (const path of [...state, ...sandbox.listContestedMountPoints(shared)])
        madeDirectories.push(...sandbox.holdDirectory(path, guardian));
    },
    async createSession(): Promise<Session> {
      const { CodexSession } = await import("./session.ts");
      return new CodexSession({ ...request, access, madeDirectories, profileKind, resumedId });
    },
  };
}

function listWarnings(config: AdapterInput, roots: string[]): Warning[] {
  const { settings, access } = config;
  const isNamed = settings.get(rows.sandbox) || access.level || access.writable.length > 0;
  const found = isNamed ? [] : [warnOfRefusedWrites("Codex")];
  const open = { "read-only": access.writable, "workspace-write": roots, "danger-full-access": [] };
  for (const link of sandbox.listLinkedMountPoints(open[chooseMode(config)])) {
    const message = `${link} is a symbolic link, so Codex's sandbox may refuse every command. Remove the link, or replace it with a copy of its target.`;
    found.push({ code: "LINK_BLOCKS_SANDBOX", message });
  }
  const instructions = join(locateUserHome(config), "AGENTS.md");
  if (needsUserHome(config) && existsSync(instructions)) {
    const message = `Codex will also follow ${instructions}. --auth-profile ${apiKey.id} leaves it out.`;
    found.push({ code: "AMBIENT_INSTRUCTIONS", message });
  }
  return found;
}

/** The workspace, and then the added directories. */
function listRoots(config: AdapterInput): string[] {
  const added = [...config.access.writable, ...resolveDirectories(rows.addDirs, config)];
  const cache = realDirectory(cacheDirectory(config.env));
  const cached = cache && added.find((directory) => isWithin(cache, directory));
  if (!cached) return [config.cwd, ...added];
  const reason = `${cached} is in prose's cache, which stays read-only.`;
  const row = config.access.writable.includes(cached) ? general.allowWrite : rows.addDirs;
  throw config.settings.reject(row, reason, "Remove it here.");
}

/** In the user's own home Codex runs `--ephemeral`, and keeps no history. */
function checkHistory(config: AdapterInput): void {
  const row = [shared.sessionDir, shared.maxFixes, general.retries].find((one) =>
    config.settings.get<unknown>(one),
  );
  if (!row || !needsUserHome(config)) return;
  throw config.settings.reject(
    row,
    `--${row.flag} needs Codex's login in a file, and ${locateUserHome(config)} has none.`,
    `Run \`codex -c cli_auth_credentials_store=file login\`, or use --auth-profile ${apiKey.id}.`,
  );
}

function describeCustomAccess(config: AdapterInput): ConfiguredAdapter["customAccess"] {
  const { settings, access } = config;
  const isWidened = settings.get(rows.network) || settings.get(rows.addDirs).length > 0;
  if (isWidened && !access.isSandboxed && chooseMode(config) === "workspace-write")
    return "harness";
  return describeMode(settings.get(rows.sandbox), "danger-full-access");
}

/** Codex's own `workspace-write` reads all of HOME, which a project's file cannot grant. */
function needsReach(config: AdapterInput): boolean {
  const { settings, access } = config;
  const isProjects = settings.source(rows.sandbox).kind === "project-config";
  return chooseMode(config) === "workspace-write" && (access.level === "workspace" || isProjects);
}

export function configure(config: AdapterInput): ConfiguredAdapter {
  checkHistory(config);
  const roots = listRoots(config);
  const policy = config.settings.get(rows.compatibility);
  return {
    warnings: [...listWarnings(config, roots), ...warnOfSkippedGateway(config)],
    wireModel: config.settings.get(general.model),
    customAccess: describeCustomAccess(config),
    needsReach: needsReach(config),
    extraDirectories: roots.slice(1),
    reportFields(admitted) {
      if (!admitted) return { codexCompatibility: { qualification: "unknown", policy } };
      const qualification = admitted.admittedAs === "attempted" ? "unqualified" : "qualified";
      return { codexCompatibility: { qualification, policy } };
    },
    planLaunch: (request) => planLaunch(config, roots, request),
    planSlowProbe({ path }, request) {
      if (chooseMode(config) === "danger-full-access") return undefined;
      // As if other runs went beside it, so that it makes none of them lose a command.
      const access = planAccess(config, roots, undefined, { ...request, parallel: true });
      return sandbox.planSandboxProbe(access, path);
    },
  };
}
