// Lands a run: the patch and the branch that were asked for, and the commits that the agent made in the sandbox.
import { join } from "node:path";
import { messageOf, problem, RunnerError } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { warningEvent } from "../../harness/reading/steps.ts";
import { shortenId } from "../../history/record.ts";
import { pickVariables } from "../../platform/environment.ts";
import { listEntries } from "../../platform/paths.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { makeSideDirectory } from "../../process/run-scope.ts";
import { redactEvent } from "../../secrets/redaction.ts";
import { type AgentsCommits, importCommits } from "../../workspace/commits.ts";
import type { GitProgram } from "../../workspace/git.ts";
import { RunChanges } from "../../workspace/landing.ts";
import { LandingGit } from "../../workspace/landing-git.ts";
import { readRepository } from "../../workspace/work-tree.ts";
import type { ChangeWatcher } from "../changes.ts";
import type { Run } from "../run.ts";
import { Arrival } from "./arrival.ts";
import { type Landed, Landing } from "./landing.ts";
import type { Target } from "./target.ts";

/** Even after a timeout or an interrupt, the agent's commits must not be lost. */
const LANDING = { what: "Landing the changes", action: "Raise --timeout.", graceMs: 120_000 };
const UNCHECKED =
  "The run has no checkpoint, so the agent's commits may hold work that you had not staged.";

function isBundle({ name }: { name: string }): boolean {
  return name.endsWith(".bundle");
}

class Lander {
  readonly #directory: string;

  constructor(
    private readonly run: Run,
    private readonly watcher: ChangeWatcher,
    private readonly program: GitProgram,
  ) {
    this.#directory = makeSideDirectory(run.context.scope);
  }

  /** `asked` is set if the run has succeeded with `--patch` or `--branch`. A try that `givesWay` gets no branch. */
  async landAll(
    asked: Target | undefined,
    givesWay: boolean,
  ): Promise<Landed & { failure?: Problem }> {
    const { run, watcher, program } = this;
    const own = run.commits.find(({ top }) => top === watcher.top);
    const repository = asked?.repository ?? (await readRepository(program, watcher.top));
    const landing = await this.#open(asked ?? { repository, head: own?.head }, true);
    const arrival = own && (await this.#import(landing, own));
    if (!givesWay) await arrival?.check();
    const failure = asked && (await landing.deliver(arrival?.tip).catch(describeFailure));
    if (!givesWay) await arrival?.addBranches(shortenId(run.recorder.log.invocationId));
    if (landing.landed.branches && !landing.parts.changes)
      this.#warn("COMMITS_UNCHECKED", UNCHECKED);
    await this.#setAside(arrival);
    for (const other of run.commits.filter((one) => one !== own)) {
      const inner = await this.#open({ repository: { ...repository, ...other } }, false);
      await this.#setAside(await this.#import(inner, other));
    }
    return { ...landing.landed, failure: failure ?? undefined };
  }

  /** The checkpoint tells only of the workspace's own repository. */
  async #open(target: Target, isOwn: boolean): Promise<Landing> {
    const { recorder, context } = this.run;
    const { cwd, env, argv } = context.request;
    const checkpoint = isOwn ? this.watcher.checkpoint : undefined;
    const blobs = checkpoint ? [join(checkpoint.git.directory, "objects")] : [];
    const git = new LandingGit(this.program, target.repository, this.#directory, blobs);
    const base = target.head ?? (await git.writeTree());
    const found = checkpoint?.closed?.changes.filter(
      ({ path }) => join(cwd, path) !== target.patch,
    );
    const changes = found && new RunChanges(git, base, cwd, found);
    const { redactor, log } = recorder;
    const message = `${shellWords(["prose", ...argv.map((word) => redactor.label(word))])}\n\nProse-Run: ${log.invocationId}\n`;
    const author = pickVariables(env, ["GIT_AUTHOR_*", "GIT_COMMITTER_*", "TZ"]);
    const commit = (tree: string, parent?: string): Promise<string> =>
      git.commit(tree, parent, message, author);
    return new Landing({ git, target, base, changes, redactor, commit });
  }

  async #import(landing: Landing, commits: AgentsCommits): Promise<Arrival | undefined> {
    try {
      return new Arrival(landing, commits, await importCommits(landing.parts.git, commits));
    } catch (error) {
      this.#warn(
        "COMMITS_SET_ASIDE",
        `The agent's commits in ${commits.top} could not be taken: ${messageOf(error)}`,
      );
      return undefined;
    }
  }

  async #setAside(arrival: Arrival | undefined): Promise<void> {
    const { record } = this.run.context.request;
    const bundles = record ? listEntries(record.directory).filter(isBundle).length : 0;
    const words = await arrival?.setAside(
      record && join(record.directory, `commits-${bundles + 1}.bundle`),
    );
    if (words) this.#warn("COMMITS_SET_ASIDE", words);
  }

  #warn(code: "COMMITS_SET_ASIDE" | "COMMITS_UNCHECKED", message: string): void {
    this.run.recorder.record(warningEvent(code, message));
  }
}

function describeFailure(error: unknown): Problem {
  if (error instanceof RunnerError) return error.problem;
  return problem("CHANGES_NOT_LANDED", { reason: messageOf(error).replace(/\.?$/, ".") });
}

/** Never throws. Only what was `asked` for can fail the run. */
export async function land(
  run: Run,
  watcher: ChangeWatcher,
  asked: Target | undefined,
  givesWay: boolean,
): Promise<Landed & { failure?: Problem }> {
  const { git } = watcher;
  if (!git) return {};
  try {
    const { failure, ...landed } = await watcher.limit(LANDING, (stop) =>
      new Lander(run, watcher, { ...git, stop }).landAll(asked, givesWay),
    );
    return { ...landed, failure: failure && redactEvent(failure, run.recorder.redactor) };
  } catch (error) {
    const message = `The agent's commits may be lost: ${messageOf(error)}`;
    if (run.commits.length > 0) run.recorder.record(warningEvent("COMMITS_SET_ASIDE", message));
    return { failure: asked && describeFailure(error) };
  }
}
