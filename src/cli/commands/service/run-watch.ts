import { toProblem } from "../../../contract/errors.ts";
import { integer } from "../../../contract/setting-kinds.ts";
import { Follower } from "../../../service/follower.ts";
import { fallBackToRecord, locateRun, watchRun } from "../../../service/live-run.ts";
import { type RunRecord, readRecord } from "../../../service/records.ts";
import { judgeRun } from "../../../service/run-outcome.ts";
import { option, read } from "../../arguments.ts";
import {
  idOrLatestArg,
  readRunIdOrLatest,
  readWaitMs,
  sessionArg,
  uuid,
  waitArg,
} from "./run-options.ts";
import { RunView } from "./run-view.ts";
import type { ServiceCommand } from "./service-command.ts";

function showRecord(view: RunView, record: RunRecord): number {
  const position = {
    runId: record.run_id,
    session: null,
    afterSequence: 0,
    source: "record",
  } as const;
  try {
    return view.succeed(judgeRun(record), position);
  } catch (error) {
    return view.fail(toProblem(error), position);
  }
}

export const watch: ServiceCommand = {
  description: "Follow a run to its end",
  args: {
    run: idOrLatestArg,
    after: option("N", "Skip the events up to this sequence number"),
    session: sessionArg,
    wait: waitArg,
  },
  async run(service) {
    const { call, client } = service;
    const after = read(call, "after", integer(0, Number.MAX_SAFE_INTEGER));
    const [session, waitMs] = [read(call, "session", uuid), readWaitMs(call)];
    const run = await locateRun(client, await readRunIdOrLatest(service), session, readRecord);
    const view = new RunView(service);
    if ("record" in run) return showRecord(view, run.record);

    using follower = new Follower(client, {
      ...run,
      after,
      waitMs,
      onEvent: (event) => view.show(event, run.runId),
    });
    try {
      return view.succeed(await watchRun(run, follower), follower.position);
    } catch (error) {
      const record = await fallBackToRecord(client, run.runId, error);
      return record ? showRecord(view, record) : view.fail(toProblem(error), follower.position);
    }
  },
};
