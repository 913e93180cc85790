// Tells from a run's events what a sandbox, ours or the harness's own, kept the agent from doing, and
// which option would allow it. It looks at the host's directories, and changes nothing.

import { dirname, resolve } from "node:path";
import type { EventOf } from "../contract/events.ts";
import type { Problem } from "../contract/result.ts";
import type { Access, EndedCall, HarnessEvent } from "../harness/adapter.ts";
import type { Harness } from "../harness/harness.ts";
import { findBlockedWrite, showsText, suggestWriting } from "../harness/reading/blocked-write.ts";
import { followLinks, listAncestors, realDirectory } from "../platform/paths.ts";
import type { RunScope } from "../process/run-scope.ts";
import { isCovered } from "./network.ts";
import type { Address } from "./proxy.ts";
import type { SandboxPolicy } from "./shown-files.ts";

/** Past this many hosts, a refusal is only told to the program that asked. */
const MAX_HOSTS = 1000;
/** A harness may tell of a call a little after it began. */
const MAX_REPORT_DELAY_MS = 500;
/** A program that ignores the proxy only fails to look the name up. These are Node's words and the JVM's. */
const UNKNOWN_HOST =
  /(?<=getaddrinfo (?:EAI_AGAIN|ENOTFOUND) |UnknownHostException: |Unknown host )[\w-]+(\.[\w-]+)+|(?<![\w.-])[\w-]+(\.[\w-]+)+(?=: Temporary failure in name resolution)/g;

type DenialEvent = EventOf<"permission.denied">;
export type WatchedEvent =
  HarnessEvent | EventOf<"verification.started" | "verification.completed">;

/** What the run has recorded so far. */
interface Recorded {
  tools: { open: number };
  denials: readonly { message: string }[];
}

function allowHosts(hosts: readonly string[]): string {
  return `If you trust that host, allow it with ${hosts.map((host) => `--allow-host ${host}`).join(" ")}.`;
}

export class SandboxDenials {
  readonly #writes: BlockedWrites;
  /** The refusals that nothing has failed over yet, by host. */
  readonly #refused = new Map<string, Address & { atMs: number }>();
  readonly #deniedHosts = new Set<string>();
  /** The session has reported a denial since the last call ended. */
  #wasReported = false;
  /** What would let the failed verifications of this turn pass. */
  #advice: string[] = [];

  constructor(
    private readonly plan: { harness: Harness; access: Access; sandbox?: SandboxPolicy },
    private readonly policy: SandboxPolicy,
    { cwd, directory }: RunScope,
  ) {
    const writable = [...policy.writable, directory.temporary];
    this.#writes = new BlockedWrites({ ...policy, writable }, cwd, plan.access.toLevel);
  }

  startTurn(): void {
    this.#advice = [];
    this.#forgetRefusals();
  }

  /** Programs call hosts that they can do without, so a refusal counts only if something fails. */
  readonly noteRefusal = (address: Address): void => {
    if (this.#refused.size < MAX_HOSTS)
      this.#refused.set(address.host, { ...address, atMs: performance.now() });
  };

  /** The denials that an event shows. It must already be counted in `recorded`. */
  read(event: WatchedEvent, recorded: Recorded): DenialEvent[] {
    const { open } = recorded.tools;
    switch (event.kind) {
      case "permission.denied":
        this.#wasReported = true;
        return [];
      case "verification.started":
        return this.#forgetRefusals();
      case "tool.started":
        return open === 1 ? this.#forgetRefusals(MAX_REPORT_DELAY_MS) : [];
      case "tool.completed":
        if (event.failed) return this.#denyHosts(this.#blameHosts());
        return open === 0 ? this.#forgetRefusals() : [];
      case "call.ended":
        return this.#readCall(event, recorded);
      case "verification.completed":
        return event.exitCode ? this.#readFailedGate(event) : [];
      default:
        return [];
    }
  }

  /** Puts the option that a failed verification or MCP server lacked before its next step. */
  advise(failure: Problem): Problem | undefined {
    const hosts = failure.code === "MCP_SERVER_FAILED" ? this.#blameHosts() : [];
    const advice = failure.code === "VERIFY_FAILED" ? [...new Set(this.#advice)] : [];
    if (hosts.length > 0) advice.push(`The sandbox refused a connection. ${allowHosts(hosts)}`);
    if (advice.length === 0) return undefined;
    return { ...failure, action: [...advice, failure.action].join(" ") };
  }

  #forgetRefusals(olderThanMs = 0): [] {
    for (const [host, { atMs }] of this.#refused)
      if (performance.now() - atMs >= olderThanMs) this.#refused.delete(host);
    return [];
  }

  /** The harness's own requests go on beside any call, so their hosts count only if the command names them. */
  #blameHosts(command = "", output = ""): string[] {
    const { harness, sandbox } = this.plan;
    const refused = [...this.#refused.values()].filter(
      (address) =>
        !isCovered(harness.backgroundHosts ?? [], address) || command.includes(address.host),
    );
    const unknown = (sandbox && !showsText(command) && output.match(UNKNOWN_HOST)) || [];
    return [
      ...refused.map(({ host }) => host),
      ...unknown.filter((host) => !this.policy.hosts.includes(host)),
    ];
  }

  #denyHosts(hosts: readonly string[]): DenialEvent[] {
    return hosts.flatMap((host) => {
      if (this.#deniedHosts.has(host) || this.#deniedHosts.size >= MAX_HOSTS) return [];
      this.#deniedHosts.add(host);
      const message = `The sandbox refused a connection to ${host}.`;
      return { kind: "permission.denied", tool: "network", message, remedy: allowHosts([host]) };
    });
  }

  #readCall(call: EndedCall, recorded: Recorded): DenialEvent[] {
    const denials = call.failed ? this.#denyHosts(this.#blameHosts(call.summary, call.output)) : [];
    const blocked = this.#wasReported ? undefined : this.#writes.readCall(call);
    this.#wasReported = false;
    // Codex may have reported the write from a record, long before its log tells of the call.
    if (!blocked || recorded.denials.some((one) => one.message.includes(blocked.line)))
      return denials;
    const message = `The sandbox blocked a write: ${blocked.line}`;
    const { remedy } = blocked;
    return [...denials, { kind: "permission.denied", tool: call.tool, message, remedy }];
  }

  #readFailedGate(gate: EventOf<"verification.completed">): DenialEvent[] {
    // A harness's own sandbox does not confine the gates.
    if (!this.plan.sandbox) return [];
    const hosts = this.#blameHosts(gate.command, gate.output);
    const blocked = this.#writes.readCommand(gate.command, 1, gate.output);
    if (blocked) this.#advice.push(`The sandbox blocked a write. ${blocked.remedy}.`);
    if (hosts.length > 0)
      this.#advice.push(`The sandbox refused a connection. ${allowHosts([...new Set(hosts)])}`);
    return this.#denyHosts(hosts);
  }
}

const COMMAND_TOOL = /bash|shell|command|python|^(eval|poll|write_stdin)$/i;
const READ_ONLY = /read-only file system/i;
/** OpenCode has no word for EROFS, and so calls it unknown. */
const UNNAMED_ERROR = /^Unknown: FileSystem\.(?:write\w*|makeDirectory|remove) \((\/.*)\)$/m;
/** As bash, dash and touch say that the directory of a new file is not there. */
const NO_DIRECTORY =
  /: (cannot (?:touch|create(?: regular file)?) )?['‘]?([^:'‘’\n]+)['’]?: (?:No such file or directory|Directory nonexistent)$/gm;

interface BlockedWrite {
  /** The line of the output that shows it. */
  line: string;
  remedy: string;
}

/** Tells from a call's output whether the sandbox blocked a write. */
export class BlockedWrites {
  constructor(
    private readonly policy: SandboxPolicy,
    private readonly cwd: string,
    private readonly toLevel: Access["toLevel"],
  ) {}

  readCall({ tool, summary, output = "", failed, input }: EndedCall): BlockedWrite | undefined {
    if (COMMAND_TOOL.test(tool)) return this.readCommand(summary, Number(failed), output);
    // A file tool that fails may quote its own arguments.
    if (!failed || READ_ONLY.test(JSON.stringify(input))) return undefined;
    const [line, path] = UNNAMED_ERROR.exec(output) ?? [];
    if (line && path && this.#isClosed(path)) return { line, remedy: this.#remedy(path) };
    return READ_ONLY.test(output) ? this.readCommand("write", 1, output) : undefined;
  }

  readCommand(text: string, exitCode: number, output: string): BlockedWrite | undefined {
    const command = { text, directory: this.cwd, exitCode, output };
    const { line, path } =
      findBlockedWrite(command, (at) => this.#isClosed(at)) ??
      this.#findMissingDirectory(text, output) ??
      {};
    return line ? { line, remedy: this.#remedy(path) } : undefined;
  }

  /** A directory that the sandbox does not show is missing there, and not read-only. */
  #findMissingDirectory(text: string, output: string): { line: string; path: string } | undefined {
    if (!/No such file|nonexistent/.test(output)) return undefined;
    const redirected = [...text.matchAll(/> *['"]?([^\s'";|&]+)/g)].map(([, name]) => name);
    for (const line of output.split("\n")) {
      const [[, creates, name = ""] = []] = line.matchAll(NO_DIRECTORY);
      if (!(creates && !showsText(text)) && !redirected.includes(name)) continue;
      const path = resolve(this.cwd, name);
      // In its own HOME, the agent makes such a directory and goes on.
      if (path.startsWith(`${this.policy.home}/.`)) continue;
      if (realDirectory(dirname(path)) && this.#isClosed(path)) return { line, path };
    }
    return undefined;
  }

  /** The innermost place that holds the path decides. */
  #findPlace(path: string): string | undefined {
    const { guarded, writable } = this.policy;
    return listAncestors(path).find((one) => guarded.includes(one) || writable.includes(one));
  }

  #isClosed(path: string): boolean {
    const place = this.#findPlace(followLinks(path));
    return place === undefined || this.policy.guarded.includes(place);
  }

  #remedy(path: string | undefined): string {
    return suggestWriting(path ? [path] : [], {
      workspace: [this.cwd],
      home: this.policy.home,
      toLevel: this.toLevel,
      isReadOnly: this.policy.guarded.includes(this.cwd),
      isGuarded: (real) => (this.#findPlace(real) ?? this.cwd) !== this.cwd,
    });
  }
}
