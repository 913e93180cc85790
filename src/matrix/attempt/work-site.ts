// Where an attempt works, and what it is given. It makes and removes a private directory under
// TMPDIR, far from the results and from other attempts. The workspace is copied once, to there. It is
// then put back as the agent left it, and moved among the results.
import { existsSync, mkdirSync, statfsSync, writeFileSync } from "node:fs";
import { rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import {
  blameHost,
  blameHostByWords,
  guardWrite,
  interrupted,
  messageOf,
  RunnerError,
} from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { unlessAborted } from "../../platform/clock.ts";
import { showPath } from "../../platform/file-names.ts";
import { describeLeftovers, removeTree } from "../../platform/remove-tree.ts";
import type { Guardian } from "../../process/guardian.ts";
import { chooseTemporaryRoot, findOwnTemporaryRoot } from "../../process/run-scope.ts";
import { type Backup, backUpCopy, restoreCopy, writeCopy } from "../../workspace/backup.ts";
import { ByteStore } from "../../workspace/byte-store.ts";
import type { Copy } from "../../workspace/copy-changes.ts";
import { createPace, type Pace } from "../../workspace/walk.ts";
import type { Budget } from "../budget.ts";
import { INEXACT, SNAPSHOTS } from "../directory.ts";
import { type AttemptName, labelAttempt, toAttemptPath } from "../names.ts";
import type { ReadyPair, Surroundings } from "../plan/preflight.ts";
import type { MatrixProgress } from "../progress.ts";

const SITE_NAME = /prose-work-[\da-f]{10}/;
const COPY_LIMIT_MS = 3_600_000;
const LEAST_FREE_BYTES = 64 * 1024;

export interface Attempt extends AttemptName {
  pair: ReadyPair;
}

/** What the attempts of one command share. */
export interface SharedByAttempts extends Pick<Surroundings, "env" | "interrupts" | "out"> {
  /** What a sandbox must not show. */
  hidden: readonly string[];
  retries: number;
  parallel: boolean;
  budget: Budget;
  progress: MatrixProgress;
  /** Removes the work sites if the runner dies. */
  guardian: Guardian;
}

/** What the set-up, the agent and the check of one try are given. */
export interface AttemptContext extends SharedByAttempts {
  attempt: Attempt;
  site: WorkSite;
  /** The attempt's directory among the results. */
  directory: string;
}

export class WorkSite implements Disposable {
  readonly root: string;
  readonly workspace: string;
  /** For our own files. It lies among the results, which a sandbox hides, and is made on demand. */
  readonly scratch: string;
  readonly #store: ByteStore;
  #source = "";
  /** The workspace when it was made, after its set-up, and after its agent. */
  #fresh: Backup = new Map();
  #start = this.#fresh;
  #end: Backup | undefined;

  /** The site takes the path of `earlierWorkspace` if that is free, since build trees hold absolute paths. */
  constructor(
    private readonly name: AttemptName,
    private readonly shared: SharedByAttempts,
    earlierWorkspace = "",
  ) {
    const { guardian, env } = shared;
    const parent = findOwnTemporaryRoot(env) ?? chooseTemporaryRoot(env);
    const earlier = SITE_NAME.exec(earlierWorkspace)?.[0];
    const isFree = earlier && !existsSync(join(parent, earlier));
    this.root = join(parent, isFree ? earlier : `prose-work-${crypto.randomUUID().slice(-10)}`);
    this.workspace = join(this.root, toAttemptPath(name), "workspace");
    this.scratch = join(shared.out, SNAPSHOTS, basename(this.root));
    this.#store = new ByteStore(this.scratch);
    const action = "Set TMPDIR to a writable directory with free space.";
    const make = (): void => {
      guardian.makeDirectory(this.root);
      mkdirSync(dirname(this.workspace), { recursive: true });
    };
    guardWrite(this.root, make, "HOST_FAILED", { action });
  }

  /** Keeps git from finding a repository above the workspace. */
  get variables(): Record<string, string> {
    return { GIT_CEILING_DIRECTORIES: dirname(this.workspace) };
  }

  /** `original` is a backup of the directory `source`. */
  async fill(source: string, original: Backup): Promise<void> {
    this.#source = source;
    this.#fresh = await writeCopy(original, this.workspace, this.#count("copying", original));
    this.#start = this.#fresh;
  }

  /** Call it after a set-up, whose changes are not the agent's. */
  async noteStart(): Promise<void> {
    this.#start = await this.#backUp();
  }

  /** Backs up the workspace as the agent left it, once. */
  async noteEnd(): Promise<Copy> {
    this.#end ??= await this.#backUp();
    const backups = { fresh: this.#fresh, start: this.#start, end: this.#end };
    return { source: this.#source, root: this.workspace, ...backups };
  }

  /**
   * Moves the workspace into the attempt's directory. `isChecked` says that a check has had it since
   * `noteEnd`. The work is paid for, so only a second interrupt stops this.
   */
  async keepIn(directory: string, isChecked: boolean): Promise<void> {
    const [end, { kill }] = [this.#end, this.shared.interrupts];
    const unread = end?.values().find(({ isLeftOut }) => isLeftOut);
    let loss = unread && `${showPath(unread.path || ".")} cannot be read.`;
    if (end && isChecked)
      await restoreCopy(end, this.workspace, this.#count("keeping", end, kill)).catch((error) => {
        loss ??= messageOf(error);
      });
    await rename(this.workspace, join(directory, basename(this.workspace))).catch(async () => {
      const complaint = await this.#copyTree(this.workspace, directory, kill);
      loss ??= complaint;
    });
    if (loss) this.markInexact(directory, loss);
  }

  /** Returns what went wrong, if the copy lacks something. */
  restoreFrom(directory: string): Promise<string | undefined> {
    return this.#copyTree(join(directory, basename(this.workspace)), dirname(this.workspace));
  }

  /** Keeps every later check from scoring the kept workspace. */
  markInexact(directory: string, loss: string): void {
    writeFileSync(join(directory, INEXACT), `${loss}\n`);
    const label = labelAttempt(this.name);
    this.shared.progress.say(`${label}: its workspace cannot be scored again. ${loss}`);
  }

  /** The problem of a full TMPDIR, since an agent or a check that could not write seldom says why. */
  findFullDisk(): Problem | undefined {
    if (!existsSync(this.root)) return undefined;
    const { bfree, bavail, bsize, blocks, ffree, files } = statfsSync(this.root);
    const freeBytes = (process.getuid?.() === 0 ? bfree : bavail) * bsize;
    const isFull = (blocks > 0 && freeBytes < LEAST_FREE_BYTES) || (files > 0 && ffree === 0);
    return isFull ? blameHost("ENOSPC", `The attempt worked in ${dirname(this.root)}.`) : undefined;
  }

  #backUp(): Promise<Backup> {
    const pace = this.#count("comparing", this.#start);
    return backUpCopy(this.workspace, this.#start, this.#store, pace);
  }

  #count(verb: string, { size }: Backup, stop = this.shared.interrupts.stop): Pace {
    return this.shared.progress.count(this.name, verb, size, createPace(stop));
  }

  /** `cp` keeps links, pipes, times and names of any bytes, and a check may depend on each. */
  async #copyTree(
    from: string,
    into: string,
    stop = this.shared.interrupts.stop,
  ): Promise<string | undefined> {
    const { guardian, progress } = this.shared;
    if (!existsSync(from)) return undefined;
    progress.doing(this.name, "copying its workspace");
    const argv = ["/bin/sh", "-c", 'PATH=/usr/bin:/bin:$PATH exec cp -a "$0" "$1"', from, into];
    const command = { argv, cwd: "/", env: { PATH: this.shared.env.PATH ?? "" } };
    const copied = await unlessAborted(stop, guardian.capture(command, COPY_LIMIT_MS));
    if (!copied) throw interrupted(stop);
    if (copied.code === 0) return undefined;
    const failure = blameHostByWords(copied.output, "cp");
    if (failure) throw RunnerError.from(failure);
    return copied.output.trim().split("\n")[0] || "cp failed.";
  }

  [Symbol.dispose](): void {
    this.#store[Symbol.dispose]();
    const leftovers = removeTree(this.root);
    this.shared.guardian.keepDirectory(this.root);
    if (leftovers.length === 0) return;
    const { reason, action } = describeLeftovers(leftovers);
    this.shared.progress.say(`${labelAttempt(this.name)}: ${reason} ${action}`);
  }
}
