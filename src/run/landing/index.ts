// Lands a run: the patch and the branch that were asked for, and the commits that the agent made in the sandbox.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, problem, RunnerError } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { warningEvent } from "../../harness/reading/steps.ts";
import { shortenId } from "../../history/record.ts";
import { pickVariables } from "../../platform/environment.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { makeSideDirectory } from "../../process/run-scope.ts";
import { redactEvent } from "../../secrets/redaction.ts";
import type { Checkpoint } from "../../workspace/checkpoint.ts";
import { type AgentsCommits, Arrival } from "../../workspace/commits.ts";
import type { GitProgram } from "../../workspace/git.ts";
import { type Landed, Landing } from "../../workspace/landing.ts";
import { LandingGit } from "../../workspace/landing-git.ts";
import { readRepository } from "../../workspace/work-tree.ts";
import type { ChangeWatcher } from "../changes.ts";
import type { Run } from "../run.ts";
import type { Target } from "./target.ts";

/** Even after a timeout or an interrupt, the agent's commits must not be lost. */
const LANDING = { what: "Landing the changes", action: "Raise --timeout.", graceMs: 120_000 };
const UNCHECKED =
  "The run has no checkpoint, so the agent's commits may hold work that you had not staged.";

function describeFailure(error: unknown): Problem {
  if (error instanceof RunnerError) return error.problem;
  return problem("CHANGES_NOT_LANDED", { reason: messageOf(error).replace(/\.?$/, ".") });
}

function openLanding(
  run: Run,
  program: GitProgram,
  target: Target,
  checkpoint?: Checkpoint,
): Landing {
  const { request, scope } = run.context;
  const { redactor, log } = run.recorder;
  const blobs = checkpoint ? [checkpoint.objects] : [];
  const git = new LandingGit(program, target.repository, redactor, makeSideDirectory(scope), blobs);
  const root = request.cwd;
  const changes = checkpoint?.closed?.changes.filter(
    ({ path }) => join(root, path) !== target.patch,
  );
  const command = shellWords(["prose", ...request.argv.map((word) => redactor.label(word))]);
  return new Landing(git, target.head, changes && { root, changes }, {
    message: `${command}\n\nProse-Run: ${log.invocationId}\n`,
    env: pickVariables(request.env, ["GIT_AUTHOR_*", "GIT_COMMITTER_*", "TZ"]),
  });
}

function takeIn(run: Run, landing: Landing, commits: AgentsCommits): Promise<Arrival | undefined> {
  return new Arrival(landing, commits).import().catch((error) => {
    const message = `The agent's commits in ${commits.top} could not be taken: ${messageOf(error)}`;
    return void run.recorder.record(warningEvent("COMMITS_SET_ASIDE", message));
  });
}

function nameBundle(directory: string, number = 1): string {
  const path = join(directory, `commits-${number}.bundle`);
  return existsSync(path) ? nameBundle(directory, number + 1) : path;
}

async function setAside({ context, recorder }: Run, arrival: Arrival | undefined): Promise<void> {
  const { record } = context.request;
  const words = await arrival?.setAside(record && nameBundle(record.directory));
  if (words) recorder.record(warningEvent("COMMITS_SET_ASIDE", words));
}

/**
 * Never throws. `asked` is set if the run has succeeded with `--patch` or `--branch`, and only that
 * can fail the run. A try that `givesWay` gets no branch.
 */
export async function land(
  run: Run,
  watcher: ChangeWatcher,
  asked: Target | undefined,
  givesWay: boolean,
): Promise<Landed & { failure?: Problem }> {
  const { git, top, checkpoint } = watcher;
  const { recorder, commits } = run;
  if (!git) return {};
  const landAll = async (stop: AbortSignal): Promise<Landed & { failure?: Problem }> => {
    const [program, own] = [{ ...git, stop }, commits.find((one) => one.top === top)];
    const target = asked ?? { repository: await readRepository(program, top), head: own?.head };
    const landing = openLanding(run, program, target, checkpoint);
    const arrival = own && (await takeIn(run, landing, own));
    const tip = givesWay ? undefined : await arrival?.check();
    const failure = asked && (await landing.deliver(asked, tip).catch(describeFailure));
    if (!givesWay) await arrival?.addBranches(shortenId(recorder.log.invocationId));
    if (landing.landed.branches && !landing.changes)
      recorder.record(warningEvent("COMMITS_UNCHECKED", UNCHECKED));
    await setAside(run, arrival);
    // The checkpoint tells only of the workspace's own repository.
    for (const other of commits.filter((one) => one !== own)) {
      const inner = openLanding(run, program, { repository: { ...target.repository, ...other } });
      await setAside(run, await takeIn(run, inner, other));
    }
    return {
      ...landing.landed,
      failure: failure ? redactEvent(failure, recorder.redactor) : undefined,
    };
  };
  return watcher.limit(LANDING, landAll).catch((error) => {
    const message = `The agent's commits may be lost: ${messageOf(error)}`;
    if (commits.length > 0) recorder.record(warningEvent("COMMITS_SET_ASIDE", message));
    return { failure: asked && describeFailure(error) };
  });
}
