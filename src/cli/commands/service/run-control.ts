// `cli run input` and `cli run cancel`: the commands that act on a hosted run under way.
import { RunnerError, toProblem } from "../../../contract/errors.ts";
import { proseCommand } from "../../../platform/shell-words.ts";
import {
  buildCancelRequest,
  buildInputRequest,
  type Cancellation,
  cancelRun,
  locateRun,
  reportAlreadyEnded,
  sendInput,
} from "../../../service/live-run.ts";
import { option, read, seeHelp } from "../../arguments.ts";
import { invocationError } from "../../options.ts";
import { confirmationArgs, isConfirmed, withhold } from "./confirmation.ts";
import { amend, leavesDoubt, repeatWith } from "./follow-ups.ts";
import { idArg, readRunId, sessionArg, uuid } from "./run-options.ts";
import type { ServiceCommand } from "./service-command.ts";

const LONGEST_INSTRUCTION = 4000;

export const input: ServiceCommand = {
  description: "Send an instruction to a run that is under way",
  args: {
    run: idArg,
    text: { type: "positional", description: "The instruction" },
    id: option("UUID", "Name the instruction, so that repeating it delivers it once"),
    session: sessionArg,
    ...confirmationArgs,
  },
  async run(service) {
    const { call, client, report } = service;
    const [runId, text] = [readRunId(service), call.required("text")];
    if (text.trim() === "" || text.length > LONGEST_INSTRUCTION) {
      const reason = `TEXT must have 1 to ${LONGEST_INSTRUCTION} characters, and not be blank.`;
      throw invocationError(reason, seeHelp(call));
    }
    const id = read(call, "id", uuid) ?? crypto.randomUUID();
    const run = await locateRun(client, runId, read(call, "session", uuid));
    if ("record" in run) {
      const reason = `The run has ended (${run.record.status}), and takes no more instructions.`;
      throw new RunnerError("SERVICE_WRITE_CONFLICT", { reason, runId });
    }
    const request = buildInputRequest(run, id, text);
    const description = `This sends an instruction to ${runId}.`;
    if (!isConfirmed(call)) return withhold(service, { request, description, effect: "write" });
    try {
      const queued = await sendInput(client, request, id);
      return report.succeed({ ...queued, runId }, [`The instruction is queued as ${id}.`]);
    } catch (error) {
      const problem = toProblem(error);
      if (!leavesDoubt(problem)) return report.fail(amend(problem, { runId }));
      const resumeArgv = repeatWith(call, { id });
      const action = `Run this, which delivers it only once: ${proseCommand(resumeArgv)}`;
      return report.fail(amend(problem, { runId, id, resumeArgv, action }));
    }
  },
};

function describe(result: Cancellation): string[] {
  if (result.status === "already_ended") {
    return [`${result.runId} has already ended (${result.runStatus ?? "no record yet"}).`];
  }
  const balance = result.balance ? [`Available now: $${result.balance.available_dollars}`] : [];
  return [`${result.runId} is being cancelled.`, ...balance];
}

export const cancel: ServiceCommand = {
  description: "Stop a run",
  args: { run: idArg, session: sessionArg, ...confirmationArgs },
  async run(service) {
    const { call, client, report } = service;
    const runId = readRunId(service);
    const run = await locateRun(client, runId, read(call, "session", uuid));
    if ("session" in run && !isConfirmed(call)) {
      const description = `This stops ${runId}.`;
      return withhold(service, { request: buildCancelRequest(run), description, effect: "write" });
    }
    const result =
      "record" in run ? reportAlreadyEnded(runId, run.record) : await cancelRun(client, run);
    return report.succeed(result, describe(result));
  },
};
