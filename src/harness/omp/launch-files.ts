// The content of the private files that OMP starts with: its settings, the rule for its subagents, and
// the history to resume. Only that history is read here, and nothing is written.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { LaunchRequest } from "../adapter.ts";
import { ANTHROPIC, OPENAI, type Route } from "../auth/profile.ts";
import type { Model } from "../provider-model.ts";

/**
 * Where OMP looks for instructions, rules, settings, hooks, tools and MCP servers. `omp-plugins`
 * stays on for the subagents' rule: under `--no-extensions` it reads only the package that we name.
 */
const DISCOVERY_SOURCES = [
  ...["native", "agent-plugins", "agents", "agents-md", "mcp-json", "ssh-json"],
  ...["claude", "claude-md", "claude-plugins", "cline", "codex", "cursor", "gemini", "github"],
  ...["opencode", "vscode", "windsurf", "builtin-defaults"],
  ...["custom-context", "skillshare", "ssh-config"],
];

/** At every start, OMP would ask the usual ports of these servers for their models. */
const LOCAL_SERVERS = ["ollama", "llama.cpp", "lm-studio"];

/** The settings that outrank the user's and the workspace's. OMP takes JSON for YAML. */
export function writeOverlay({ provider }: Model, web: boolean): string {
  return JSON.stringify({
    // One list names both kinds of provider, and a few names are of both kinds.
    disabledProviders: [...DISCOVERY_SOURCES, ...LOCAL_SERVERS].filter((id) => id !== provider),
    // The user's own list could disable the rule that gives subagents the kernel.
    ttsr: { disabledRules: [] },
    retry: { enabled: false, modelFallback: false },
    // Each of these lets the agent stop and go on later. OMP 19 has no switch for the first two.
    async: { enabled: false, widgets: false },
    bash: { autoBackground: { enabled: false } },
    todo: { reminders: false },
    // Both are on unless the user's or the workspace's settings say otherwise.
    ...(web && { web_search: { enabled: true }, fetch: { enabled: true } }),
    // OMP would send reports about tools to OMP's makers.
    dev: { autoqa: false },
    // These, and a job's widget, make paid requests that OMP's records leave out.
    providers: { cacheWarming: "off" },
    media: { enabled: false },
    features: { yieldToAsk: "off" },
    task: {
      completionProbe: false,
      // Any other OMP of this user could send the agent messages.
      crossInstance: false,
      // A subagent would start before the call that it belongs to.
      speculativeLaunch: false,
      // OMP 19 would let no subagent start another.
      maxRecursionDepth: 2,
    },
    // OMP would take its own small questions to other providers.
    models: { noJudge: true, noSpotlight: true },
    // OMP would drop a server that it has a tool for, and hide the tools' names of a large one.
    mcp: { builtinTransforms: false, namespaceThreshold: 0, shared: false },
  });
}

/** The hosts at which OMP expects a local server. */
const LOCAL_HOST =
  /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|.*\.local)$|^(10|192\.168|172\.(1[6-9]|2\d|3[01]))\./;

/** With `officialEndpoint` too, OMP would refuse eager streaming at the meter's address. */
const AT_ANTHROPIC = {
  supportsEagerToolInputStreaming: true,
  supportsLongCacheRetention: true,
  signingEndpoint: true,
  replayUnsignedThinking: false,
};

/**
 * OMP judges a provider by its host, so it would take the meter for a local model's server.
 * The `compat` settings of its models file put back what it would send to the provider itself.
 */
export function chooseCompat(model: Model, { meter }: Route): object | undefined {
  if (!meter) return undefined;
  const { origin, hostname } = new URL(meter.upstreamUrl);
  if (origin === ANTHROPIC.url) return AT_ANTHROPIC;
  if (LOCAL_HOST.test(hostname)) return undefined;
  return {
    // OMP then chains its requests, in place of sending the whole conversation each time.
    ...(origin === OPENAI.url && { officialEndpoint: true }),
    replayReasoningContent: false,
    qwenPreserveThinking: false,
    qwenTemplateReasoningEffort: false,
    // OMP would simplify schemas for llama.cpp. Kimi's models have a flavor of their own everywhere.
    ...(!/kimi|moonshot/i.test(model.id + hostname) && { toolSchemaFlavor: null }),
  };
}

/** The main agent is left out, since it has the instructions appended. */
const FRONT_MATTER = '---\nalwaysApply: true\nagents: ["!main"]\n---\n';

/** OMP hands its subagents no appended prompt, but it does hand them its rules. */
export function writeSubagentRule({ instructions, admitted }: LaunchRequest): string {
  if (!admitted.version.startsWith("18.")) return FRONT_MATTER + instructions;
  // OMP 18 deletes a rule's HTML comments in one pass, so an empty one inside each opener saves them.
  return FRONT_MATTER + instructions.replaceAll("<!--", "<<!---->!--");
}

const SAVED_IMAGE = /\{"type":"image"[^{}]*"blob:sha256:([0-9a-f]{64})"[^{}]*\}/g;
const NOTE = JSON.stringify({
  type: "text",
  text: "[An image of an earlier run, which was not kept.]",
});

/**
 * OMP saves an image in its store, and only a reference in the conversation. A private store goes
 * with its run, and OMP would then send the bare reference, which the provider refuses.
 */
export function dropLostImages(file: string, store: string): string {
  return readFileSync(file, "utf8").replace(SAVED_IMAGE, (image, digest) =>
    existsSync(join(store, "blobs", digest)) ? image : NOTE,
  );
}
