// Takes in what an agent committed in its sandbox, and tells whether that may go on a branch as it is.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "../platform/paths.ts";
import { PRIVATE_FILE_MODE } from "../platform/private-files.ts";
import type { Redactor } from "../secrets/redaction.ts";
import { listPaths, type RunChanges } from "./landing.ts";
import { composeRange, type LandingGit, refusePaths, SUBMODULE } from "./landing-git.ts";
import type { Repository } from "./work-tree.ts";

/** Commits by the name of their ref, or `HEAD`. */
export type Tips = Map<string, string>;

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

/** The tips that have a commit which `known` lack. */
export async function dropKnown(
  git: LandingGit,
  tips: Tips,
  known: readonly string[],
): Promise<Tips> {
  const commits = new Set((await listCommits(git, composeRange(tips.values(), known))).split("\n"));
  return new Map(tips.entries().filter(([, id]) => commits.has(id)));
}

/** Brings the agent's objects in through git's checks, and returns the tips that have something new. Throws if one is unsound. */
export async function importCommits(
  git: LandingGit,
  { tips, known, objects }: AgentsCommits,
): Promise<Tips> {
  const input = await git.pack(composeRange(tips.values(), known), objects);
  await git.run(["index-pack", "--strict", "--stdin"], { input });
  return dropKnown(git, tips, known);
}

/** Of `paths`, those in which the user had uncommitted work at the start. */
async function listUsersWork(
  git: LandingGit,
  base: string,
  paths: string[],
  changes?: RunChanges,
): Promise<string[]> {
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

/** Throws unless every commit of `range` holds only the run's own work. Without `changes`, less can be told. */
export async function checkCommits(
  git: LandingGit,
  range: string,
  { base, changes, redactor }: { base: string; changes?: RunChanges; redactor: Redactor },
): Promise<void> {
  refusePaths("They hold a secret, in", await git.listLeaks(range, redactor));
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
  const filtered = await git.listFiltered(paths, [await git.makeIndex(base)]);
  refusePaths("They hold a file that needs a filter of git's", filtered);
  const usersWork = await listUsersWork(git, base, paths, changes);
  refusePaths("They hold your uncommitted work, in", usersWork);
}

/** Writes a file from which `git fetch` takes these refs, in a repository that has `known`. */
export async function writeBundle(
  git: LandingGit,
  tips: Tips,
  known: readonly string[],
  path: string,
): Promise<void> {
  const lines = [...tips].map(
    ([name, id]) => `create ${name === "HEAD" ? "refs/head" : name} ${id}\n`,
  );
  await git.run(["update-ref", "--stdin"], { input: lines.join("") });
  const args = ["bundle", "create", "-", "--all", "--ignore-missing", "--stdin"];
  writeFileSync(path, await git.run(args, { input: composeRange([], known) }), {
    mode: PRIVATE_FILE_MODE,
  });
}
