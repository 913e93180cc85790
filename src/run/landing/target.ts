// Where `--patch` and `--branch` will put a run's changes. It refuses before launch what cannot work, and only reads.
import { constants, statSync } from "node:fs";
import { dirname } from "node:path";
import { general } from "../../contract/settings.ts";
import { findExistingDirectory, followLinks, mayAccess } from "../../platform/paths.ts";
import { Branches } from "../../workspace/branches.ts";
import type { GitProgram } from "../../workspace/git.ts";
import { findRepository, type Repository, readRepository } from "../../workspace/work-tree.ts";
import type { RunRequest } from "../request.ts";

export interface Target {
  /** Outside a repository, its top is the workspace. */
  repository: Repository;
  /** The commit that the run starts from, if there is one. */
  head?: string;
  branch?: string;
  /** A real path. */
  patch?: string;
}

function locatePatch({ settings, cwd }: RunRequest): string | undefined {
  const [named] = settings.paths(general.patch, cwd);
  if (!named) return undefined;
  const path = followLinks(named);
  const action = "Name a file in a directory that you can write.";
  if (statSync(named, { throwIfNoEntry: false })?.isFile() === false)
    throw settings.reject(general.patch, `${named} is not a regular file.`, action);
  if (!mayAccess(findExistingDirectory(dirname(path)), constants.W_OK))
    throw settings.reject(general.patch, `${named} cannot be written.`, action);
  return path;
}

async function checkBranch(
  name: string,
  program: GitProgram,
  repository: Repository,
  { settings, cwd }: RunRequest,
): Promise<void> {
  const refuse = (reason: string, action: string): Error =>
    settings.reject(general.branch, reason, action);
  const { common } = repository.directories ?? {};
  if (!common)
    throw refuse(`No git repository holds ${cwd}.`, "Use --patch FILE, which needs none.");
  if (!["objects", "refs"].every((part) => mayAccess(`${common}/${part}`, constants.W_OK)))
    throw refuse(`${common} cannot be written.`, "Run prose as its owner, or use --patch FILE.");
  const branches = new Branches(program, repository);
  const [isValid, other] = await Promise.all([branches.isValid(name), branches.findInTheWay(name)]);
  if (!isValid)
    throw refuse(`${JSON.stringify(name)} is no valid name for a branch.`, "Choose another name.");
  if (other)
    throw refuse(`The branch ${other} exists.`, "Choose another name, or delete that branch.");
}

export async function findTarget(
  request: RunRequest,
  program: GitProgram,
  top = findRepository(request.cwd) ?? request.cwd,
): Promise<Target> {
  const repository = await readRepository(program, top);
  const branch = request.settings.get(general.branch);
  const [head] = await Promise.all([
    repository.directories && new Branches(program, repository).readHead(),
    branch !== undefined && checkBranch(branch, program, repository, request),
  ]);
  return { repository, head, branch, patch: locatePatch(request) };
}
