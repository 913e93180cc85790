// Writes the patch and the branches of one repository, once the run is over.
import { mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { guardWrite, RunnerError } from "../../contract/errors.ts";
import type { RunResult } from "../../contract/result.ts";
import { findDetour } from "../../platform/paths.ts";
import { ORDINARY_FILE_MODE, replaceFile } from "../../platform/private-files.ts";
import type { Redactor } from "../../secrets/redaction.ts";
import { Branches } from "../../workspace/branches.ts";
import type { RunChanges } from "../../workspace/landing.ts";
import { ABSENT, composeRange, type LandingGit, refusePaths } from "../../workspace/landing-git.ts";
import type { Target } from "./target.ts";

export type Landed = Pick<RunResult, "patch" | "branches">;

interface Parts {
  git: LandingGit;
  target: Target;
  /** The commit that the run started from, or the empty tree. */
  base: string;
  /** Absent without a checkpoint. */
  changes: RunChanges | undefined;
  redactor: Redactor;
  /** Makes a commit of ours. */
  commit(tree: string, parent: string | undefined): Promise<string>;
}

export class Landing {
  readonly landed: Landed = {};
  readonly branches: Branches;

  constructor(readonly parts: Parts) {
    this.branches = new Branches(parts.git.git.program, parts.target.repository);
  }

  /** Does what `--patch` and `--branch` ask for, or throws and does neither. `tip` is the agent's last commit, if that may stay. */
  async deliver(tip: string | undefined): Promise<void> {
    const { git, target, commit } = this.parts;
    const { tree, own, from } = await this.separate(tip);
    const patch = target.patch ? await this.#writePatch(target.patch, from, tree) : undefined;
    try {
      if (target.branch !== undefined) {
        const isWhole = tip && tree === (await git.ask(["rev-parse", `${tip}^{tree}`]));
        const last = isWhole ? tip : tip ? await commit(tree, tip) : own;
        this.landed.branches = [];
        if (last) await this.addBranch(target.branch, last);
      }
    } catch (error) {
      if (patch) rmSync(patch.path, { force: true });
      throw error;
    }
    this.landed.patch = patch;
  }

  async addBranch(name: string, commit: string, known: readonly string[] = []): Promise<void> {
    const { git, target } = this.parts;
    const pack = await git.pack(composeRange([commit], [...known, target.head]));
    await this.branches.add(name, commit, pack);
    this.landed.branches = [...(this.landed.branches ?? []), { name, commit }];
  }

  /** `own` has the run's changes as one commit, unless there are none. Outside a repository, the patch goes from the files as they were. */
  async separate(tip?: string): Promise<{ from: string; tree: string; own?: string }> {
    const { git, target, base, changes, redactor, commit } = this.parts;
    if (!changes) throw new Error("What the run changed is not known");
    const [from, whole] = target.repository.directories
      ? [await git.ask(["rev-parse", `${base}^{tree}`]), await changes.separate()]
      : [await changes.writeRawTree("before"), await changes.writeRawTree("after")];
    const tree = tip ? await this.#dropUntracked(whole, tip) : whole;
    if (tree === from) return { from, tree };
    const own = await commit(tree, target.head);
    const leaks = await git.listLeaks(composeRange([own], [target.head]), redactor);
    refusePaths("These files hold a secret", leaks);
    return { from, tree, own };
  }

  /** After `git rm --cached`, an ignored file is still in the workspace, but must not be added again. */
  async #dropUntracked(tree: string, tip: string): Promise<string> {
    const { git } = this.parts;
    const added = await git.compare(["diff-tree", "--diff-filter=A", tip, tree]);
    const paths = await git.listIgnored([...added.keys()]);
    return git.writeTree(
      tree,
      paths.map((path) => [path, { mode: ABSENT, id: tree }]),
    );
  }

  async #writePatch(path: string, from: string, to: string): Promise<Landed["patch"]> {
    const { git, redactor } = this.parts;
    const { text, files } = await git.writePatch(from, to, redactor);
    const detour = findDetour(path);
    const written = detour?.path ?? path;
    guardWrite(written, () => {
      mkdirSync(dirname(written), { recursive: true });
      replaceFile(written, text, ORDINARY_FILE_MODE);
    });
    if (detour) throw RunnerError.from(detour.failure);
    return { path, files };
  }
}
