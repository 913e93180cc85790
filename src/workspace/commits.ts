// Takes in what an agent committed in its sandbox, and brings it to new branches. What may not go
// there as it is, is kept in a bundle.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../contract/errors.ts";
import { listSome } from "../platform/clip.ts";
import { isWithin } from "../platform/paths.ts";
import { PRIVATE_FILE_MODE } from "../platform/private-files.ts";
import { listPaths } from "./entries.ts";
import type { Landing } from "./landing.ts";
import { composeRange, type LandingGit, refusePaths, SUBMODULE } from "./landing-git.ts";
import type { Repository } from "./work-tree.ts";

const MAX_BRANCHES = 10;
const STASHED = "The stash may hold uncommitted work of yours, which the files now lack.";
const BRANCH = /^refs\/heads\//;

/** Commits by the name of their ref, or `HEAD`. */
type Tips = Map<string, string>;

/** Where a repository of the user's is. */
export type RepositoryPaths = Required<Omit<Repository, "config">>;

/** What the agent left in its copy of one repository. None of it has been checked. */
export interface AgentsCommits extends RepositoryPaths {
  /** The user's HEAD at the start, unless it had no commit. */
  head: string | undefined;
  /** The ids that the user's refs named at the start. */
  known: string[];
  tips: Tips;
  /** A directory that holds only loose objects and packs. */
  objects: string;
}

function listCommits(git: LandingGit, input: string): Promise<string> {
  return git.ask(["rev-list", "--ignore-missing", "--stdin"], { input });
}

/** Of `paths`, those in which the user had uncommitted work at the start. */
async function listUsersWork({ git, base, changes }: Landing, paths: string[]): Promise<string[]> {
  const index = join(git.repository.directories?.own ?? "", "index");
  const dirty: { has(path: string): boolean }[] = [
    await git.compare(["diff-index", "--cached", base], { index }),
  ];
  if (changes) {
    // What the run did not change is still as it was at the start.
    const others = new Set(paths).difference(new Set(listPaths(changes.own)));
    dirty.push(
      await changes.findMoves(),
      (await changes.start).differences,
      await git.add(others, base, { index: await git.makeIndex(base) }),
    );
  }
  return paths.filter((path) => dirty.some((some) => some.has(path)));
}

/** Throws unless every commit of `range` holds only the run's own work. Without a checkpoint, less can be told. */
async function checkCommits(landing: Landing, range: string): Promise<void> {
  const { git, base, changes } = landing;
  await git.refuseLeaks(range, "They hold a secret, in");
  const call = { input: `${await listCommits(git, range)}\n` };
  const diff = ["diff-tree", "-m", "--root", "--no-commit-id", "--stdin"];
  const touched = await git.compare(diff, call);
  const paths = [...touched.keys()];
  const submodules = paths.filter((path) => touched.get(path)?.after.mode === SUBMODULE);
  refusePaths("They move a submodule", submodules);
  // The sandbox shows some files out there as empty.
  const outside = paths.filter((path) => !isWithin(changes?.prefix || ".", path));
  refusePaths("They change files outside the workspace", outside);
  const added = await git.compare([...diff, "--diff-filter=A"], call);
  const ignored = await git.listIgnored([...added.keys()]);
  // The agent may have taken a file out of .gitignore.
  const wereIgnored = listPaths(changes?.ignored ?? []).filter((path) => added.has(path));
  refusePaths("They hold an ignored file", [...ignored, ...wereIgnored]);
  const filtered = await git.listFiltered(paths, await git.makeIndex(base));
  refusePaths("They hold a file that needs a filter of git's", filtered);
  refusePaths("They hold your uncommitted work, in", await listUsersWork(landing, paths));
}

export class Arrival {
  /** The tips that have something new, and those of them that may go on a branch as they are. */
  #tips: Tips = new Map();
  readonly #fit: Tips = new Map();
  readonly #reasons = new Set<string>();

  constructor(
    private readonly landing: Landing,
    private readonly commits: AgentsCommits,
  ) {}

  /** Brings the agent's objects in through git's checks. Throws if one is unsound. */
  async import(): Promise<this> {
    const { tips, known, objects } = this.commits;
    const input = await this.landing.git.pack(composeRange(tips.values(), known), objects);
    await this.landing.git.run(["index-pack", "--strict", "--stdin"], { input });
    this.#tips = await this.#dropArrived(tips);
    return this;
  }

  /** Returns the commit at the agent's HEAD, if it may stay as it is. */
  async check(): Promise<string | undefined> {
    const head = this.#tips.get("HEAD");
    const branches = [...this.#tips].filter(
      ([name, id]) => name === "HEAD" || (BRANCH.test(name) && id !== head),
    );
    for (const [name, id] of branches.slice(0, MAX_BRANCHES))
      if (await this.#try(checkCommits(this.landing, composeRange([id], this.commits.known))))
        this.#fit.set(name, id);
    return this.#fit.get("HEAD");
  }

  /** Makes the branches that `--branch` has not. Their names hold the id of the `run`. */
  async addBranches(run: string): Promise<void> {
    const { landing, commits } = this;
    const stem = `prose${(await landing.branches.findInTheWay(`prose/${run}`)) ? "-" : "/"}${run}`;
    if (this.#tips.has("HEAD") && !this.#fit.has("HEAD") && !landing.landed.branches?.length)
      await this.#try(
        landing.separate().then(({ own }) => (own ? landing.addBranch(stem, own) : undefined)),
      );
    for (const [name, id] of await this.#dropArrived(this.#fit)) {
      // Git refuses a name from which a secret was redacted.
      const branch = name === "HEAD" ? stem : name.replace(BRANCH, () => `${stem}-`);
      await this.#try(landing.addBranch(landing.git.redactor.label(branch), id, commits.known));
    }
  }

  /** Writes the bundle, if any commit is on no branch, and returns the words for that. */
  async setAside(bundle: string | undefined): Promise<string | undefined> {
    const rest = await this.#dropArrived(this.#tips);
    if (rest.size === 0) return undefined;
    const isKept = bundle && (await this.#try(this.#writeBundle(rest, bundle)));
    const fit = [...this.#fit.values()];
    const own =
      rest.has("HEAD") && this.landing.landed.branches?.find(({ commit }) => !fit.includes(commit));
    const names = [...rest.keys()].map((name) => name.replace(/^refs\/(heads\/)?/, ""));
    return [
      `The agent's commits in ${this.commits.top} (${listSome(names)}) were put on no branch.`,
      ...this.#reasons,
      ...(rest.has("refs/stashes/0") ? [STASHED] : []),
      isKept ? `The commits are in ${bundle}.` : "No record holds the commits, so they are lost.",
      ...(own ? [`The run's own changes are one commit on ${own.name}.`] : []),
    ].join(" ");
  }

  /** A file from which `git fetch` takes these refs, in the user's repository. */
  async #writeBundle(tips: Tips, path: string): Promise<void> {
    const { git } = this.landing;
    const lines = [...tips].map(
      ([name, id]) => `create ${name.replace(/^HEAD$/, "refs/head")} ${id}\n`,
    );
    await git.run(["update-ref", "--stdin"], { input: lines.join("") });
    const args = ["bundle", "create", "-", "--all", "--ignore-missing", "--stdin"];
    const bundle = await git.run(args, { input: composeRange([], this.commits.known) });
    writeFileSync(path, bundle, { mode: PRIVATE_FILE_MODE });
  }

  /** The tips with a commit that is on no ref of the user's, and on no branch that we have made. */
  async #dropArrived(tips: Tips): Promise<Tips> {
    const { landed, git } = this.landing;
    const known = [...this.commits.known, ...(landed.branches ?? []).map(({ commit }) => commit)];
    const rest = new Set((await listCommits(git, composeRange(tips.values(), known))).split("\n"));
    return new Map(tips.entries().filter(([, id]) => rest.has(id)));
  }

  /** Says whether `work` was done, and otherwise notes why not. */
  async #try(work: Promise<void>): Promise<boolean> {
    try {
      await work;
      return true;
    } catch (error) {
      this.#reasons.add(messageOf(error).replace(/\.?$/, "."));
      return false;
    }
  }
}
