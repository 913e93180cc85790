// Checks what the model is sent, and what the run makes of its replies.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CheckResult } from "../../contract/qualification.ts";
import { general } from "../../contract/settings.ts";
import { inOrder } from "../script.ts";
import { check, findNoRequest } from "./check.ts";
import { describeKernelCheck, findKernelFault } from "./kernel.ts";
import { describeEnding, type Rehearsal, type RehearsedRun, Stage } from "./stage.ts";

const ANSWER = "The rehearsal is over.";
const MAX_QUOTED_CHARACTERS = 800;

function findToolFault({ result, requests }: RehearsedRun, secret: string): string | undefined {
  const results = requests.flatMap(({ toolResults }) => toolResults);
  if (results.length === 0)
    return `No tool result was sent; the run ended in ${describeEnding(result)}.`;
  if (!results.some((text) => text.includes(secret))) {
    return `The model got this in place of the output: ${results[0]?.slice(0, MAX_QUOTED_CHARACTERS)}`;
  }
  const { calls, failed } = result.tools;
  if (calls === 1 && failed === 0) return undefined;
  return `One call succeeded, but the harness reported ${calls}, of which ${failed} failed.`;
}

function findSuccessFault({ result }: RehearsedRun): string | undefined {
  if (result.error) return `The run ended in ${describeEnding(result)}.`;
  const { text } = result.output;
  return text === ANSWER ? undefined : `The answer came back as ${JSON.stringify(text)}.`;
}

export async function checkConversation(rehearsal: Rehearsal): Promise<CheckResult[]> {
  // The model can be sent this secret only if the command really ran.
  const secret = crypto.randomUUID();
  using stage = new Stage(rehearsal, inOrder({ shell: "cat note.txt" }, { text: ANSWER }));
  writeFileSync(join(stage.workspace, "note.txt"), secret);
  const performed = await stage.perform();
  const { harness } = rehearsal;
  return [
    check(
      "kernel",
      describeKernelCheck(harness),
      findNoRequest(performed) ?? findKernelFault(performed.requests, harness),
    ),
    check(
      "tool",
      "A tool call round-trips",
      findNoRequest(performed) ?? findToolFault(performed, secret),
    ),
    check("success", "A finished run is a success, with its answer", findSuccessFault(performed)),
  ];
}

export async function checkRejectedKey(rehearsal: Rehearsal): Promise<CheckResult[]> {
  // The meter would answer for the harness, which on a login must tell of this itself.
  const source = { kind: "default", location: "rehearsal" } as const;
  const direct = rehearsal.harness.needsMeter
    ? []
    : [{ key: general.meter.key, value: false, source }];
  const flags = [...rehearsal.flags, ...direct];
  using stage = new Stage({ ...rehearsal, flags }, inOrder({ status: 401 }));
  const performed = await stage.perform();
  const { result } = performed;
  const told = result.error?.code === "HARNESS_NEEDS_AUTH";
  const fault =
    findNoRequest(performed) ?? (told ? undefined : `It ended in ${describeEnding(result)}.`);
  return [check("rejected-key", "A 401 is HARNESS_NEEDS_AUTH", fault)];
}
