// `cli matrix run`: plans a matrix, runs what its results directory lacks, and reports.

import { resolve } from "node:path";
import { invocationError } from "../../../contract/errors.ts";
import * as kind from "../../../contract/setting-kinds.ts";
import * as directory from "../../../matrix/directory.ts";
import type { Shard } from "../../../matrix/formats.ts";
import { buildPlanReport, describePlan } from "../../../matrix/plan/dry-run.ts";
import {
  listMatrixRows,
  listObstacles,
  type MatrixRequest,
  planMatrix,
  type SuitePlan,
} from "../../../matrix/plan/plan.ts";
import { planResumption, type Resumption, stopsAtPass } from "../../../matrix/plan/reuse.ts";
import { collectResults } from "../../../matrix/report/collect.ts";
import { checkStandards, type Standards } from "../../../matrix/report/grid.ts";
import { publish } from "../../../matrix/report/publish.ts";
import { runMatrix } from "../../../matrix/run-matrix.ts";
import { printJson } from "../../../output/print.ts";
import { followLinks } from "../../../platform/paths.ts";
import { type Call, type Command, option, pathOption, positional } from "../../command.ts";
import { settingsTable, toFlags } from "../../options.ts";
import { refuseLinkedOutputs } from "../../output-paths.ts";
import { printReport, readStandards, STANDARD_OPTIONS } from "./report.ts";

const MAX_JOBS = 256;
const MAX_RETRIES = 100;
const MAX_SHARDS = 10_000;

/** Stands in for --out in a dry run without one. Nothing can be below it. */
const NOWHERE = "/dev/null/results";

/** The repeats of a pair must meet in one shard to stop at a pass, and must then stay there. */
function chooseDeal(call: Call, out: string): true | undefined {
  const { shard, repeat = 1 } = directory.readManifest(out) ?? {};
  if (shard?.byPair) return true;
  if (!call.has("until-pass")) return undefined;
  if (!shard || repeat === 1) return true;
  throw invocationError(
    `${out} holds a shard that ran without --until-pass, so other shards have some of its repeats.`,
    "Leave out --until-pass, or give every shard a new --out.",
  );
}

function readShard(call: Call, out: string): Shard {
  if (!call.has("shard")) return null;
  const [, index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(call.required("shard"))?.map(Number) ?? [];
  if (index >= 1 && index <= count && count <= MAX_SHARDS)
    return { index, count, byPair: chooseDeal(call, out) };
  throw invocationError(
    `--shard must be I/N, with I from 1 to N and N at most ${MAX_SHARDS}.`,
    "Write --shard 1/4 for the first of four; add 1 to an index that starts at 0.",
  );
}

function readRedo(call: Call): MatrixRequest["redo"] {
  call.read("rerun", kind.choice("failed"));
  const [redo, other] = (["fresh", "rescore", "rerun"] as const).filter((name) => call.has(name));
  if (!other) return redo;
  const reason = `--${redo} and --${other} cannot be combined.`;
  throw invocationError(reason, "Give each a command of its own.");
}

async function readRequest(call: Call): Promise<MatrixRequest> {
  const { context } = call;
  const out = call.optional("out") || (call.has("dry-run") && NOWHERE);
  if (!out) throw invocationError("--out is required.", "Name a directory for the results.");
  refuseLinkedOutputs(directory.listOutputPaths(out), context.env);
  const flags = [...call.flags, ...toFlags([{ name: "no-project-config" }])];
  return {
    file: call.required("file"),
    out: followLinks(resolve(out)),
    only: call.all("only"),
    shard: readShard(call, out),
    redo: readRedo(call),
    untilPass: call.has("until-pass"),
    baselines: call.all("baseline").map((path) => followLinks(resolve(path))),
    repeat: call.read("repeat", kind.count),
    maxCost: call.read("max-cost", kind.dollars),
    maxTokens: call.read("max-tokens", kind.count),
    jobs: call.read("jobs", kind.integer(1, MAX_JOBS)) ?? 1,
    retries: call.read("retries", kind.integer(0, MAX_RETRIES)) ?? 0,
    table: settingsTable,
    outside: (await context.configure(flags)).settings,
    live: context.isLive,
    env: context.env,
    interrupts: context.interrupts,
    onLibraryProgress: context.onLibraryProgress,
    onOutcome(outcome): void {
      if (context.mode === "jsonl") printJson(outcome);
    },
  };
}

function reviewStored(plan: SuitePlan, request: MatrixRequest): Resumption {
  using stored = new directory.OutcomeReader(request.out);
  return planResumption(plan, stored, request);
}

function checkAhead(standards: Standards, plan: SuitePlan, request: MatrixRequest): void {
  const earlier = directory.readManifest(request.out);
  // The pairs that --only leaves alone stay in the results.
  const rest = request.only.length > 0 ? (earlier?.pairs ?? []) : [];
  const cells = [...plan.selected, ...rest].map(({ cell }) => cell);
  // This command may leave out some of the repeats that an earlier --until-pass spared.
  const review = earlier?.untilPass && !request.untilPass && reviewStored(plan, request);
  const isBiased = review ? stopsAtPass(review, review.manifest, review.wanted) : request.untilPass;
  checkStandards(standards, cells, isBiased);
}

async function runAndReport(call: Call): Promise<number> {
  const { context } = call;
  const request = await readRequest(call);
  const standards = readStandards(call);
  directory.checkOwnership(request.out);
  const plan = await planMatrix(request);
  checkAhead(standards, plan, request);
  const obstacles = listObstacles(plan);
  if (call.has("dry-run")) {
    const report = buildPlanReport(plan, reviewStored(plan, request));
    const lines = describePlan(plan, report);
    if (request.untilPass)
      lines.push("Under --until-pass, each pass spares the rest of its repeats.");
    context.print(report, lines);
    return obstacles[0]?.exitCode ?? 0;
  }
  if (obstacles[0]) {
    // A person mends all obstacles in one go; a program expects one object.
    const { exitCode } = obstacles[0];
    for (const one of context.mode === "human" ? obstacles : [obstacles[0]])
      context.fail({ ...one, exitCode });
    return exitCode;
  }
  using _ = directory.lockDirectory(request.out);
  const finished = await runMatrix(plan, request);
  // The reports can then take the memory that running the attempts has left.
  Bun.gc(true);
  using results = collectResults([request.out], finished);
  return await printReport(await publish(results, request.out, standards, finished), context);
}

export const matrixRun: Command = {
  meta: { description: "Run every case of a matrix file on every cell, or finish the rest" },
  args: {
    file: positional("The matrix file", { path: "file" }),
    out: pathOption("dir", "Where outcomes, workspaces and reports go"),
    jobs: option("N", "Attempts to run at once (default: 1)"),
    repeat: option("N", "Attempts for each case on each cell, in place of the file's"),
    retries: option("N", "Times to repeat a retryable error, after a wait (default: 0)"),
    only: { ...option("GLOB", "Run only a case, cell or case/cell (repeatable)"), multiple: true },
    shard: option("I/N", "Run the I-th of N parts, counted from 1"),
    "max-cost": option("USD", "Start no attempt once the whole matrix has cost this much"),
    "max-tokens": option("N", "Start no attempt once the whole matrix has used this many tokens"),
    ...STANDARD_OPTIONS,
    "until-pass": {
      type: "boolean",
      description: "Stop a case's repeats on a cell at its first pass",
    },
    rescore: { type: "boolean", description: "Run the checks again, on the kept workspaces" },
    rerun: option("failed", "Run the failed attempts again, which inflates pass rates"),
    fresh: { type: "boolean", description: "Reuse no earlier outcome" },
    "dry-run": { type: "boolean", description: "Check every cell, show the plan, start no model" },
  },
  runnerOptions: listMatrixRows(settingsTable, "machine").map(({ flag }) => flag),
  examples: [
    "prose cli matrix run matrix.toml --dry-run",
    "prose cli matrix run matrix.toml --out results --jobs 4 --retries 2 --max-cost 5",
    "prose cli matrix run matrix.toml --out results --only 'claude-*' --fresh",
    "prose cli matrix run matrix.toml --out today --repeat 5 --min-pass-rate 0.8 --baseline yesterday",
  ],
  run: (call) =>
    runAndReport(call).catch((error) => {
      throw directory.blameDirectory(error);
    }),
};
