// The runner's handle on a guardian. The guardian's own side is in guardian-main.ts.

import { mkdirSync } from "node:fs";
import { problem, RunnerError, unlessThrown } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { within } from "../platform/clock.ts";
import { PRIVATE_DIRECTORY_MODE } from "../platform/private-files.ts";
import { type Leftover, removeIfEmpty, removeTree } from "../platform/remove-tree.ts";
import {
  type Captured,
  type Command,
  type Duties,
  dismiss,
  type Exit,
  type GuardianRequest,
  takeGuardianProcess,
} from "./guardian-protocol.ts";
import { type Sweep, type Tree, watchOrphans } from "./tree.ts";

/** How long past its own limits a guardian may take before it counts as hung. */
const REPLY_LIMIT_MS = 5000;

const SAVE_LIMIT_MS = 60_000;

const liveGuardians = new Set<number>();

/** The one launched command of a guardian. */
export interface Child {
  stdout: ReadableStream<Uint8Array>;
  stderr: ReadableStream<Uint8Array>;
  exited: Promise<Exit>;
  write(text: string): void;
  closeStdin(): void;
  /** Signals its process group. */
  signal(signal: NodeJS.Signals): void;
  /** Stops it and all that it started, or lets them go on. */
  hold(isHeld: boolean): void;
}

/** Starts processes and makes directories that cannot outlive the runner, even after SIGKILL. */
export class Guardian implements AsyncDisposable {
  /** Applied to every command from now on. A sandbox replaces it. */
  confine = (command: Command): Command => command;
  readonly #process = takeGuardianProcess();
  readonly #directories = new Set<string>();
  readonly #placeholders: string[] = [];
  /** The processes that we must sweep ourselves if the guardian dies. */
  readonly #orphans: Promise<Tree>;
  readonly #gone: Promise<undefined>;
  #lastId = 0;
  #needsSweep = false;

  constructor() {
    const { pid, exited } = this.#process.child;
    liveGuardians.add(pid);
    this.#gone = exited.then(() => void liveGuardians.delete(pid));
    this.#orphans = watchOrphans(pid, liveGuardians);
  }

  get pid(): number {
    return this.#process.child.pid;
  }

  /** For a duty that has no reply. */
  tell<Duty extends keyof Duties>(duty: Duty, ...args: Parameters<Duties[Duty]>): void {
    this.#send({ id: 0, duty, args });
  }

  #send<Duty extends keyof Duties>(request: GuardianRequest<Duty>): void {
    // If the guardian is dead, whoever waits for a reply learns that from `#gone`.
    unlessThrown(() => this.#process.child.send(request));
  }

  /** Undefined if the guardian dies first. */
  async ask<Duty extends keyof Duties>(
    duty: Duty,
    ...args: Parameters<Duties[Duty]>
  ): Promise<Awaited<ReturnType<Duties[Duty]>> | undefined> {
    const id = ++this.#lastId;
    if (["capture", "launch", "sweep"].includes(duty)) this.#needsSweep = duty !== "sweep";
    const reply = new Promise((resolve) => this.#process.waiting.set(id, resolve));
    // Sent at once if it can be, so that the harness starts while we set up its readers.
    if (Bun.peek.status(this.#orphans) !== "fulfilled") await this.#orphans;
    this.#send({ id, duty, args });
    return (await Promise.race([reply, this.#gone])) as Awaited<ReturnType<Duties[Duty]>>;
  }

  #describeLoss(): Exit {
    const { signalCode, exitCode } = this.#process.child;
    const ending = signalCode ?? exitCode;
    const hostFailure = problem("HOST_FAILED", {
      reason: `The guardian process of prose ${ending === null ? "hangs" : `ended with ${ending}`}.`,
      action: "Unless someone killed it, raise the limits on memory and processes (`ulimit -u`).",
    });
    return { code: null, signal: null, hostFailure };
  }

  hasMade(path: string): boolean {
    return this.#directories.has(path);
  }

  /** Saves the history for the last time, and returns any failure. */
  async saveHistory(): Promise<Problem | undefined> {
    const saved = await within(SAVE_LIMIT_MS, this.ask("saveHistory"));
    return saved ? saved.failure : this.#describeLoss().hostFailure;
  }

  /** Makes a 0700 directory. The guardian hears of it first, so no crash can strand it. */
  makeDirectory(path: string): void {
    this.tell("own", path);
    try {
      mkdirSync(path, { mode: PRIVATE_DIRECTORY_MODE });
    } catch (error) {
      this.keepDirectory(path);
      throw error;
    }
    this.#directories.add(path);
  }

  /** Lets a directory outlive the run after all. */
  keepDirectory(path: string): void {
    this.#directories.delete(path);
    this.tell("disown", path);
  }

  /** Names the empty files and directories that a harness's own sandbox may make, to be removed if the runner dies. */
  expectPlaceholders(paths: string[]): void {
    this.#placeholders.push(...paths);
    this.tell("expectPlaceholders", paths);
  }

  /** Removes the paths given to `expectPlaceholders`, if they are empty. */
  removePlaceholders(): void {
    for (const path of this.#placeholders) removeIfEmpty(path);
  }

  /** Removes what `makeDirectory` made, and returns what stays. The `spared` go with the guardian. */
  async removeDirectories(spared: readonly string[] = []): Promise<Leftover[]> {
    const stuck: Leftover[] = [];
    for (const path of this.#directories) {
      if (spared.includes(path)) continue;
      this.#directories.delete(path);
      const left = removeTree(path);
      const lacksDescriptor = left.some(({ code }) => code === "EMFILE");
      stuck.push(...((lacksDescriptor && (await this.ask("remove", path))) || left));
    }
    return stuck;
  }

  /** Runs a short command, but not while a launched one runs. Throws if the machine fails it. */
  async capture(command: Command, limitMs: number): Promise<Captured> {
    const reply = await within(
      limitMs + REPLY_LIMIT_MS,
      this.ask("capture", this.confine(command), limitMs),
    );
    const captured = reply ?? { ...this.#describeLoss(), output: "" };
    if (captured.hostFailure) throw RunnerError.from(captured.hostFailure);
    return captured;
  }

  launch(command: Command): Child {
    const { stdin, stdout, stderr } = this.#process.child;
    // A harness that exits without reading its input is judged by its exit, not by our EPIPE.
    const quietly = (write: () => unknown): unknown => Promise.try(write).catch(() => {});
    return {
      stdout,
      stderr,
      exited: this.ask("launch", this.confine(command)).then(
        (exit) => exit ?? this.#describeLoss(),
      ),
      write: (text) => quietly(() => Promise.all([stdin.write(text), stdin.flush()])),
      closeStdin: () => quietly(() => stdin.end()),
      signal: (signal) => this.tell("signal", signal),
      hold: (isHeld) => this.tell("hold", isHeld),
    };
  }

  /** Kills every process that the guardian started, and all of their descendants. */
  async sweep(): Promise<Sweep> {
    const swept = await within(REPLY_LIMIT_MS, this.ask("sweep"));
    if (swept) return swept;
    this.#process.child.kill("SIGKILL");
    await this.#gone;
    return (await this.#orphans).sweep();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    try {
      if (this.#needsSweep) await this.sweep();
    } finally {
      await this.removeDirectories();
      dismiss(this.#process);
    }
  }
}
