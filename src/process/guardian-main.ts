// The guardian: this binary again, in a session of its own, as the parent of the harness.
// When its channel closes, the runner is done or dead, and it removes whatever is left.

import { closeSync, existsSync, openSync } from "node:fs";
import { skipTime, within } from "../platform/clock.ts";
import { removeIfEmpty, removeTree } from "../platform/remove-tree.ts";
import type { CheckpointJob } from "../workspace/checkpoint.ts";
import type {
  Captured,
  Command,
  Duties,
  Exit,
  GuardianReply,
  GuardianRequest,
} from "./guardian-protocol.ts";
import type { HistorySaver } from "./history-saver.ts";
import { type ProcessEntry, readProcess, sendSignal } from "./process-table.ts";
import { describeFailedStart, type Started, startCommand } from "./start-command.ts";
import { type OwnTree, type Sweep, type Tree, watchOwnTree } from "./tree.ts";

const MAX_CAPTURED_CHARACTERS = 64 * 1024;
const CAPTURE_DRAIN_MS = 100;
const OWNER_LIMIT_MS = 3000;
const OWNER_POLL_MS = 10;
/** Bubblewrap outside, bubblewrap inside, and the bridge. */
const ENCLOSURE_PROCESSES = 3;
/** The longest that the tree runs on after the runner has stopped. Without /proc, a look runs `ps`. */
const LOOK_INTERVAL_MS = process.platform === "linux" ? 50 : 500;

const spawned = new Set<number>();
const directories = new Set<string>();
const placeholders: string[] = [];
const sharedDirectories: string[] = [];
const locks: Disposable[] = [];
let launched: (Started & { isEnclosed: boolean }) | undefined;
let checkpoint: CheckpointJob | null = null;
let history: HistorySaver | undefined;

function start(...args: Parameters<typeof startCommand>): Started {
  const started = startCommand(...args);
  const { pid, exited } = started.child;
  spawned.add(pid);
  exited.then(() => spawned.delete(pid));
  return started;
}

async function capture(command: Command, limitMs: number): Promise<Captured> {
  try {
    const { child, exited } = start(command, ["ignore", "pipe", "pipe"]);
    const texts = ["", ""];
    const reading = [child.stdout, child.stderr].map(async (stream, index) => {
      const decoder = new TextDecoder();
      for await (const chunk of stream as ReadableStream<Uint8Array>) {
        const text = texts[index] + decoder.decode(chunk, { stream: true });
        texts[index] = text.slice(0, MAX_CAPTURED_CHARACTERS);
      }
    });
    const exit = await within(limitMs, exited);
    if (!exit || command.enclosure) sendSignal(-child.pid, "SIGKILL");
    await within(CAPTURE_DRAIN_MS, Promise.all(reading));
    const late = { code: null, signal: null, failure: `gave no answer in ${limitMs / 1000} s` };
    return { ...(exit ?? late), output: texts.join("\n") };
  } catch (error) {
    return { ...describeFailedStart(error, command.argv[0]), output: "" };
  }
}

async function launch(command: Command): Promise<Exit> {
  try {
    launched = { ...start(command, [0, 1, 2]), isEnclosed: command.enclosure !== undefined };
    return launched.exited;
  } catch (error) {
    return describeFailedStart(error, command.argv[0]);
  } finally {
    // The streams now run straight between runner and harness, and must end with the harness.
    for (const descriptor of [0, 1, 2]) {
      closeSync(descriptor);
      openSync("/dev/null", "r+");
    }
  }
}

/** Counts only what the command left, and not the processes of its enclosure. */
async function sweep(tree: Tree): Promise<Sweep> {
  const own = launched?.isEnclosed && spawned.has(launched.child.pid) ? ENCLOSURE_PROCESSES : 0;
  const swept = await tree.sweep();
  return { ...swept, killed: Math.max(0, swept.killed - own) };
}

async function lock(path: string, waitMs: number): Promise<boolean> {
  const { tryLock } = await import("../platform/file-lock.ts");
  const held = await Promise.try(tryLock, path, { waitMs }).catch(() => undefined);
  return held !== undefined && locks.push(held) > 0;
}

/** Our command may have written in the directory again after the guardian that owns it removed it. */
async function removeAfterOwner(path: string): Promise<void> {
  for (let waitedMs = 0; existsSync(path) && waitedMs < OWNER_LIMIT_MS; waitedMs += OWNER_POLL_MS)
    await Bun.sleep(OWNER_POLL_MS);
  removeTree(path);
}

/**
 * Stops the guardian's tree whenever nobody watches it. Job control cannot: the tree is in other
 * sessions, and the runner cannot catch SIGSTOP. So the guardian looks at the runner's state.
 */
class Freezer {
  readonly #runner = process.ppid;
  /** What we stopped, parents first. A process that the agent stopped is not ours to continue. */
  #frozen: ProcessEntry[] = [];
  /** The last look found nothing left to stop. */
  #isAllFrozen = false;
  #isHeld = false;
  #lookedAt = performance.now();

  constructor(private readonly tree: OwnTree) {
    setInterval(() => this.#look(), LOOK_INTERVAL_MS);
  }

  /** The runner asks for a hold while it cannot read what the harness writes. */
  hold(isHeld: boolean): void {
    this.#isHeld = isHeld;
    this.#look();
  }

  /** Looks again for what to stop: a command can arrive just after the runner that sent it has stopped. */
  noteNewChild(): void {
    this.#isAllFrozen = false;
  }

  #look(): void {
    const now = performance.now();
    const isRunnerStopped = readProcess(this.#runner)?.stopped;
    if (isRunnerStopped) skipTime(now - this.#lookedAt);
    this.#lookedAt = now;
    if (isRunnerStopped || this.#isHeld) this.#freeze();
    else this.#thaw();
  }

  /** A process may fork before its signal arrives, so this goes on until a look finds no more. */
  #freeze(): void {
    if (this.#isAllFrozen) return;
    const known = new Set(this.#frozen.map(({ pid }) => pid));
    const running = this.tree.list().filter(({ pid, stopped }) => !stopped && !known.has(pid));
    for (const { pid } of running) sendSignal(pid, "SIGSTOP");
    this.#frozen = this.#frozen.concat(running);
    this.#isAllFrozen = running.length === 0;
  }

  /** Children first, or a shell with job control would see them stopped and give up on them. */
  #thaw(): void {
    this.#isAllFrozen = false;
    for (const { pid, startedAt } of this.#frozen.splice(0).reverse()) {
      if (readProcess(pid)?.startedAt === startedAt) sendSignal(pid, "SIGCONT");
    }
  }
}

function createDuties(tree: Tree, freezer: Freezer): Duties {
  return {
    own: (path) => directories.add(path),
    disown: (path) => directories.delete(path),
    removeAfterOwner: (path) => sharedDirectories.push(path),
    lock,
    async keepHistory(job): Promise<boolean> {
      history = new (await import("./history-saver.ts")).HistorySaver(job);
      return true;
    },
    saveHistory: () => ({ failure: history?.finish() }),
    keepCheckpoint(job): void {
      checkpoint = job;
    },
    expectPlaceholders: (paths) => placeholders.push(...paths),
    capture,
    launch,
    signal: (signal) => launched?.signal(signal),
    hold: (isHeld) => freezer.hold(isHeld),
    remove: (path) => removeTree(path),
    sweep: () => sweep(tree),
  };
}

export async function guard(): Promise<void> {
  const tree = await watchOwnTree(spawned);
  const freezer = new Freezer(tree);
  const duties = createDuties(tree, freezer);
  const runnerGone = Promise.withResolvers<void>();

  // `pkill prose` reaches us too. The runner then stops the run in order, and needs us for it.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
  process.on("disconnect", runnerGone.resolve);
  process.on("message", async ({ id, duty, args }: GuardianRequest) => {
    freezer.noteNewChild();
    const reply: GuardianReply = { id, value: await Reflect.apply(duties[duty], duties, args) };
    // The callback takes the error if the runner died meanwhile.
    if (id > 0) process.send?.(reply, () => {});
  });

  await runnerGone.promise;
  await tree.sweep();
  history?.finish();
  for (const path of placeholders) removeIfEmpty(path);
  for (const directory of directories) removeTree(directory);
  for (const directory of sharedDirectories) await removeAfterOwner(directory);
  // The checkpoint runs git, which must be neither frozen nor reaped behind its back.
  freezer.hold(false);
  tree.stopTending();
  if (checkpoint) await (await import("../workspace/checkpoint.ts")).finishCheckpoint(checkpoint);
}
