// An adapter works in three steps: check the settings, plan a launch, read the session.

import type { VendorSchema } from "../contract/attachments.ts";
import type { EventOf } from "../contract/events.ts";
import type { Exchange } from "../contract/exchange.ts";
import type { Library } from "../contract/kernel.ts";
import type { Reach } from "../contract/reach.ts";
import type { AuthReadiness } from "../contract/reports.ts";
import type { ObservedSession, Problem, ReportFields, Warning } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import type { AccessLevel, Settings } from "../contract/setting.ts";
import type { Count } from "../contract/usage.ts";
import type { Guardian } from "../process/guardian.ts";
import type { PrivateDirectory } from "../process/run-scope.ts";
import type { Sweep } from "../process/tree.ts";
import type { Payer, Route } from "./auth/profile.ts";
import type { Admitted, Probe } from "./install/versions.ts";

/** Checks the settings and throws CONFIG_INVALID. It starts nothing and writes nothing. */
export type Adapter = (config: AdapterInput) => ConfiguredAdapter;

export interface Access {
  /** Undefined where the harness's own options decide: its permission mode, or its default of `read`. */
  level: AccessLevel | undefined;
  /** Our sandbox is around the harness. Otherwise the harness must keep the level itself. */
  isSandboxed: boolean;
  /** The real paths of `--allow-write`. */
  writable: string[];
  /** The absolute paths of `--allow-read`. */
  readable: string[];
  hosts: readonly string[];
  /** For a remedy: the option that gives a level, and those of this run that it must replace. */
  toLevel: Record<"workspace" | "full", string>;
}

export interface AdapterInput {
  settings: Settings;
  cwd: string;
  payer: Payer;
  access: Access;
  /** What the harness will inherit, less its route. */
  env: Environment;
}

export interface ConfiguredAdapter {
  warnings: Warning[];
  /** Warnings that only the doctor shows, since they would be noise on every run. */
  advice?: Warning[];
  /** `admitted` is absent while no usable installation is known. */
  reportFields?(admitted?: Admitted): ReportFields;
  /** Default: `ready` when a key is set, `unknown` for a login. */
  authReadiness?: AuthReadiness;
  /** The model as requests will name it, if that is known before launch. */
  wireModel?: string;
  /** Matches the models that the harness may have a price for, and so can hold to --max-cost itself. */
  ownPrices?: RegExp;
  /** Set if the harness's own options or settings give other access than a level's: who keeps that. */
  customAccess?: "harness" | "nobody";
  /** The directories beside the workspace that the harness's own options let the agent write. */
  extraDirectories?: readonly string[];
  /** Programs outside PATH that the harness starts, and that a sandbox must show. */
  helperPrograms?: readonly string[];
  /** The harness's own sandbox is to reach no more than ours would, so a launch is told what that is. */
  needsReach?: boolean;
  /** The harness's own sandbox is made with the machine's bubblewrap, which is tried before a launch. */
  usesBubblewrap?: boolean;
  /** The permission mode asks for a plan, and for no work. */
  onlyPlans?: boolean;
  /** The harness checks its prices as it starts, so a dry run whose cap rests on them gives it a turn with no input. */
  needsHandshake?: boolean;
  /** Plans one turn. It writes nothing, so that a dry run can make every check. */
  planLaunch(request: LaunchRequest): Launch;
  planSlowProbe?(directory: PrivateDirectory, request: ProbeRequest): SlowProbe | undefined;
}

/** What a probe needs to try the very sandbox that the run would have. */
export type ProbeRequest = Pick<LaunchRequest, "admitted" | "reach">;

/** A command of the harness that exits 0 if all is well. It is too slow for a run's checks. */
export interface SlowProbe extends Pick<Launch, "placeholders"> {
  args: readonly string[];
  env: Environment;
  /** The problem behind any other exit code, if the output shows one. */
  explain(output: string): Problem | undefined;
}

export type Cap = "tokens" | "cost";

export interface LaunchRequest {
  /** The kernel and where its library is, for the agent and its subagents alike. */
  instructions: string;
  /** The libraries of the kernel and the skills. The agent must read them without asking, and get nothing more. */
  libraries: readonly Library[];
  /** The user's message. Empty in a turn that only makes the handshake. */
  input: string;
  route: Route;
  /** What is left of the run's --timeout, as a whole number. */
  remainingMs: number;
  /** What is left of the run's --max-cost. */
  budgetDollars: number | undefined;
  /** The caps that only the harness's own figures can keep, since the meter is off or has no price. */
  keepsCaps: readonly Cap[];
  /** Present if a later turn or command may continue this conversation. */
  history?: History;
  /** The schema for the harness's structured output. The task states the schema too, and the runner checks it. */
  answerSchema?: VendorSchema;
  /** The launch must offer these servers' tools, allow them without asking, and admit no other server. */
  mcpEndpoints: readonly McpEndpoint[];
  /** Present if the harness's own sandbox must keep `--access workspace`. */
  reach?: Reach;
  admitted: Admitted;
  directory: PrivateDirectory;
  /** Other runs go beside this one, each in a workspace of its own. */
  parallel?: boolean;
}

export interface History {
  /** Where the harness must keep the conversation, in files named `*.jsonl`. */
  directory: string;
  /** The main agent's file, to be continued. The session reports only the usage that it adds. */
  file: string | undefined;
}

/** A running server, served on loopback over Streamable HTTP, whatever its own transport. */
export interface McpEndpoint {
  /** Letters, digits, `_` and `-`. */
  name: string;
  url: string;
  /** To be sent as a bearer token, and kept out of any argv. */
  token: string;
  tools: readonly string[];
}

export interface Launch {
  args: string[];
  /** Added to the inherited variables and the route's; undefined removes one of those. */
  env: Record<string, string | undefined>;
  /** Made with mode 0700, in order, before the files. They go when the run ends. */
  directories: string[];
  /** Content by absolute path, written with mode 0600. Undefined writes no file. */
  files: Record<string, string | undefined>;
  /** Directories and files that the harness's own sandbox may leave. Empty ones go if the runner dies or the session asks. */
  placeholders?: string[];
  /** Makes whatever else the harness needs, after the files and before it starts. */
  prepare?(guardian: Pick<Guardian, "expectPlaceholders">): void;
  /** Called while the harness starts, so a session that it imports only then costs no time. */
  createSession(): Session | Promise<Session>;
}

/** What a record means, in terms that are the same for every harness. */
export type HarnessEvent =
  | Progress
  | EventOf<"assistant.message" | "tool.started" | "tool.completed" | "permission.denied">
  | (EventOf<"diagnostic"> & Warning)
  /** The turn's totals so far, not those of one request. */
  | ({ kind: "usage.reported" } & Count)
  | { kind: "session.observed"; session: ObservedSession }
  /** The model behind the main agent's latest reply. */
  | { kind: "model.observed"; model: string }
  /** Background work that must end before the run can. */
  | { kind: "tasks.pending"; count: number }
  /** More is coming, so an earlier terminal record was only interim. */
  | { kind: "agent.started" }
  /**
   * A terminal record. The last one decides. `answer` defaults to the last message, unless a tool
   * call came after it. An empty `answer` says that the last message was only narration.
   * `exitCode` is the one that goes with this ending, if not 0.
   */
  | { kind: "agent.ended"; failure?: Problem; answer?: string; exitCode?: number }
  /** Stop now: nothing that follows can make this run a success. */
  | { kind: "run.failed"; failure: Problem };

/** A tool call in full, the main agent's or a subagent's. */
export interface EndedCall {
  kind: "call.ended";
  id: string;
  /** Tells a subagent from the others: if it is known, the id of the call that started it. */
  agent: string | undefined;
  tool: string;
  summary: string;
  input: unknown;
  output: string | undefined;
  failed: boolean;
  durationMs: number;
}

/** What the run's state does not depend on. The first is only published, and the rest only read by the loop guard. */
export type Progress =
  | EventOf<"tool.updated">
  | EndedCall
  /** For a harness that may ask again without end. `fault` is what was wrong with the reply. */
  | { kind: "reply.ended"; fault?: Problem };

type StdinAction = { kind: "stdin.write"; text: string } | { kind: "stdin.close" };

export type Step = HarnessEvent | StdinAction;

/** A JSON object from the harness's stdout, not yet checked. */
export type HarnessRecord = Readonly<Record<string, unknown>>;

/** One conversation with a launched harness. */
export interface Session {
  open(): Step[];
  read(record: HarnessRecord): Step[];
  /** Whether a later record repeats this one in full. If so, it is not logged or counted. */
  isPartial?(record: HarnessRecord): boolean;
  /** For harnesses that say things only on stderr. `quiet` drops a line that is just noise. */
  readStderr?(line: string): { quiet: boolean; events: HarnessEvent[] };
  /** For a harness whose own records hide how a request ended. Called only behind the meter. */
  readExchange?(exchange: Exchange): Step[];
  /** Called after each second without stdout, for a harness that may drop its last record. */
  silent?(): Step[];
  /** The steps that ask the harness to stop. Default: SIGINT. */
  abort?(): Step[];
  /** After the harness exits and before the sweep: shut down services that it started. */
  settle?(): Promise<void>;
  /** After the sweep and the last record, while the private files still exist. */
  finish?(ending: TurnEnding): Promise<SessionEnd> | SessionEnd;
}

export interface TurnEnding {
  /** The runner stopped the harness. */
  stopped: boolean;
  sweep: Sweep;
  guardian: Pick<Guardian, "keepDirectory" | "removePlaceholders">;
  /** Asks the harness a question, for a verdict that its records leave open. */
  probe: Probe;
}

export interface SessionEnd {
  events: HarnessEvent[];
  /** Set if the adapter could not remove what it started. This outranks every other verdict. */
  cleanupFailure?: Problem;
}

/** `[name, value]` for a harness's argv, or nothing when the value is not set. */
export function option(name: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [name, String(value)];
}

/** The endpoints as the `mcpServers` of a `.mcp.json`, each with the harness's own `more` fields. */
export function describeEndpoints(
  endpoints: readonly McpEndpoint[],
  more: object = {},
): { mcpServers: object } {
  const entries = endpoints.map(({ name, url, token }) => [
    name,
    { type: "http", url, headers: { Authorization: `Bearer ${token}` }, ...more },
  ]);
  return { mcpServers: Object.fromEntries(entries) };
}
