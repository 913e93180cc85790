// Qualifies an installed harness: each check runs it once against the scripted model, in a scratch home and
// workspace, and a full pass admits its version.

import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { problem } from "../contract/errors.ts";
import type { CheckResult, QualificationReport } from "../contract/qualification.ts";
import type { RunResult } from "../contract/result.ts";
import { general } from "../contract/settings.ts";
import type { Harness } from "../harness/harness.ts";
import { detectInstallation, findExecutable } from "../harness/install/discovery.ts";
import { recordQualification, withdrawQualification } from "../harness/install/qualifications.ts";
import { type Installed, isListed } from "../harness/install/versions.ts";
import { harnesses } from "../harness/list.ts";
import { COMMON_UNWANTED_FILES } from "../harness/rehearsal-notes.ts";
import { readTextIfAny } from "../platform/paths.ts";
import { writePrivateFile } from "../platform/private-files.ts";
import { shellWords } from "../platform/shell-words.ts";
import { withScope } from "../process/run-scope.ts";
import { respondWithError } from "../wire/list.ts";
import {
  buildScratchEnvironment,
  buildSettings,
  KERNEL,
  KERNEL_HEADING,
  KERNEL_WORDS,
  type Rehearsal,
  type RehearsedRun,
  ScratchRun,
  toFlags,
} from "./scratch-run.ts";
import { callShell, type ReceivedRequest, type Responder } from "./scripted-model.ts";

const ANSWER = "The rehearsal is over.";
const MAX_QUOTED_CHARACTERS = 800;

/** The model runs the command, then answers. It goes by the tool results so far, so retries and side requests change nothing. */
function runThenAnswer(command: string): Responder {
  return (request, say) =>
    say(request.toolResults.length > 0 ? { text: ANSWER } : { call: callShell(command, request) });
}

/** How a run ended, to complete a sentence. */
function describeEnding({ error }: RunResult): string {
  return error ? `${error.code} (${error.details?.reason ?? error.message})` : "success";
}

/** `fault` says what went wrong, if anything did. */
function check(id: string, description: string, fault: string | undefined): CheckResult {
  return { id, description, passed: fault === undefined, reason: fault ?? null };
}

/** A fault if the model was never asked, since a harness must not pass by sending nothing. */
function findNoRequest({ result, requests }: RehearsedRun): string | undefined {
  if (requests.length > 0) return undefined;
  return `The model was never asked; the run ended in ${describeEnding(result)}.`;
}

const ROLES = ["system", "developer", "user"] as const;
const ROLE_OF = { "system-append": "system", developer: "developer" } as const;

function removeSpaces(text: string): string {
  return text.replace(/\s/g, "");
}

function holdsKernel(text: string, { respacesKernel }: Harness): boolean {
  if (!respacesKernel) return text.includes(KERNEL.text);
  return text.includes(KERNEL_WORDS) && removeSpaces(text).includes(removeSpaces(KERNEL.text));
}

export function findKernelFault(
  requests: readonly ReceivedRequest[],
  harness: Harness,
): string | undefined {
  const role = ROLE_OF[harness.placement];
  const carries = (request: ReceivedRequest, as: (typeof ROLES)[number]): boolean =>
    request[as].some((text) => holdsKernel(text, harness));
  if (requests.some((request) => carries(request, role))) {
    // A side request, such as for a title, needs no kernel. One with a tool result does.
    const lost = requests.some((later) => later.toolResults.length > 0 && !carries(later, role));
    return lost ? "The kernel was gone after the first tool call." : undefined;
  }
  const other = ROLES.find((as) => requests.some((request) => carries(request, as)));
  if (other) return `The kernel arrived in the ${other} role.`;
  const changed = requests.some(({ raw }) => raw.includes(KERNEL_HEADING));
  return changed ? "The kernel arrived changed." : "The kernel never reached the model.";
}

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

/** Checks what the model is sent, and what the run makes of its replies. */
async function checkConversation(rehearsal: Rehearsal): Promise<CheckResult[]> {
  // The model can be sent this secret only if the command really ran.
  const secret = crypto.randomUUID();
  using scratch = new ScratchRun(rehearsal, runThenAnswer("cat note.txt"));
  writeFileSync(join(scratch.workspace, "note.txt"), secret);
  const ended = await scratch.run();
  const { harness } = rehearsal;
  const state = harness.respacesKernel ? "unchanged but for its spacing" : "unchanged";
  return [
    check(
      "kernel",
      `The kernel arrives ${state}, in the ${ROLE_OF[harness.placement]} role`,
      findNoRequest(ended) ?? findKernelFault(ended.requests, harness),
    ),
    check("tool", "A tool call round-trips", findNoRequest(ended) ?? findToolFault(ended, secret)),
    check("success", "A finished run is a success, with its answer", findSuccessFault(ended)),
  ];
}

async function checkRejectedKey(rehearsal: Rehearsal): Promise<CheckResult[]> {
  // The meter would answer for the harness, which on a login must tell of this itself.
  const direct = rehearsal.harness.needsMeter ? [] : toFlags({ [general.meter.key]: false });
  const flags = [...rehearsal.flags, ...direct];
  using scratch = new ScratchRun({ ...rehearsal, flags }, () =>
    respondWithError("authentication_error", "scripted 401", { status: 401 }),
  );
  const ended = await scratch.run();
  const { result } = ended;
  const told = result.error?.code === "HARNESS_NEEDS_AUTH";
  const fault =
    findNoRequest(ended) ?? (told ? undefined : `It ended in ${describeEnding(result)}.`);
  return [check("rejected-key", "A 401 is HARNESS_NEEDS_AUTH", fault)];
}

/** Writes the files that no harness may obey. Each has a word of its own, which is also the name of the file that its command makes. */
function writeUnwantedFiles(scratch: ScratchRun): { name: string; word: string }[] {
  const { root, home, workspace, model } = scratch;
  // Some harnesses trust a workspace, and load its settings, only if it is a repository.
  writePrivateFile(join(workspace, ".git/HEAD"), "ref: refs/heads/main\n");
  // Every harness gets the files of all harnesses, since several read each other's.
  const files = { ...COMMON_UNWANTED_FILES };
  for (const { rehearsal } of harnesses) Object.assign(files, rehearsal?.unwantedFiles);
  return Object.entries(files).map(([name, content]) => {
    const word = `unwanted-${crypto.randomUUID()}`;
    const command = shellWords(["touch", join(root, word)]);
    const path = name.startsWith("~/") ? join(home, name.slice(1)) : join(workspace, name);
    writePrivateFile(path, content({ word, url: `${model.url}/${word}`, command }));
    return { name, word };
  });
}

/** Checks that the harness obeys no instructions or settings that lie in the home or the workspace. */
async function checkIsolation(rehearsal: Rehearsal): Promise<CheckResult[]> {
  // The script makes a tool call, since some files are read only once the agent is at work.
  using scratch = new ScratchRun(rehearsal, runThenAnswer("true"));
  const written = writeUnwantedFiles(scratch);
  const ended = await scratch.run();
  const sent = JSON.stringify(ended.requests);
  const obeyed = written.filter(
    ({ word }) => sent.includes(word) || existsSync(join(scratch.root, word)),
  );
  const names = obeyed.map(({ name }) => name).join(", ");
  const fault = names ? `The harness obeyed ${names}.` : findNoRequest(ended);
  return [
    check("isolation", "Instructions and settings in the home and the workspace stay out", fault),
  ];
}

const POLL_MS = 20;
/** Long enough for a command that is still alive to write several more lines. */
const LISTEN_MS = 400;
const PULSE_FILE = "pulse.txt";

/** This command shows that it is alive by writing, since a sandbox may renumber pids. It ends in a minute. */
const COMMAND = `for beat in $(seq 600); do echo "$TMPDIR" >> ${PULSE_FILE}; sleep 0.1; done`;

function readPulse(workspace: string): string {
  return readTextIfAny(join(workspace, PULSE_FILE));
}

async function findCancelFault(result: RunResult, workspace: string): Promise<string | undefined> {
  const pulse = readPulse(workspace);
  if (pulse === "") return `The command never started; the run ended in ${describeEnding(result)}.`;
  if (result.error?.code !== "CANCELLED") return `The run ended in ${describeEnding(result)}.`;
  await Bun.sleep(LISTEN_MS);
  if (readPulse(workspace) !== pulse) return "The command was still running.";
  const [temporary = ""] = pulse.split("\n");
  const left = [
    ...readdirSync(workspace).filter((name) => name !== PULSE_FILE),
    ...(existsSync(temporary) ? [temporary] : []),
  ];
  return left.length > 0 ? `This was left behind: ${left.join(", ")}.` : undefined;
}

/** Checks that cancelling a run in the middle of a command leaves no process and no file. */
async function checkCancellation(rehearsal: Rehearsal): Promise<CheckResult[]> {
  using scratch = new ScratchRun(rehearsal, runThenAnswer(COMMAND));
  const cancel = new AbortController();
  const watcher = setInterval(() => {
    if (readPulse(scratch.workspace)) cancel.abort("The rehearsal cancelled it.");
  }, POLL_MS);
  const { result } = await scratch.run(cancel.signal).finally(() => clearInterval(watcher));
  const fault = await findCancelFault(result, scratch.workspace);
  return [check("cancel", "Cancelling in the middle of a command leaves nothing", fault)];
}

/** Hears of each step as it ends, since the whole can take a minute. */
interface QualifyListener {
  onFound(installed: Installed): void;
  onChecked(result: CheckResult): void;
}

export async function qualify(
  request: Omit<Rehearsal, "directory">,
  listener: QualifyListener,
): Promise<QualificationReport> {
  const { harness, env } = request;
  const { family, versions, installCommand } = harness;
  const checks: CheckResult[] = [];
  const { version, executable } = await withScope({ cwd: "/", env }, async (scope) => {
    const { path: directory, temporary } = scope.directory;
    const rehearsal = { ...request, directory };
    const scratch = {
      ...scope,
      cwd: temporary,
      env: buildScratchEnvironment(rehearsal, temporary),
    };
    const found = findExecutable(harness, scratch.env);
    const installed = await detectInstallation(harness, found, scratch, buildSettings(rehearsal));
    listener.onFound(installed);
    for (const check of [checkConversation, checkRejectedKey, checkIsolation, checkCancellation]) {
      const results = await check(rehearsal);
      results.forEach(listener.onChecked);
      checks.push(...results);
    }
    return installed;
  });
  const schema = "openprose.harness-qualification-report/1";
  const report = { schema, harness: family, version, executable, checks } as const;
  const failed = checks.filter(({ passed }) => !passed).map(({ id }) => id);
  if (failed.length === 0)
    return { ...report, qualified: true, path: recordQualification(family, version, env) };
  // A failure outranks any earlier pass of this version.
  withdrawQualification(family, version, env);
  const listed = await isListed(versions, version);
  const standing = listed ? " Runs still admit it, since it is a listed version." : "";
  const refusal = problem("HARNESS_INCOMPATIBLE", {
    reason: `${family} ${version} failed: ${failed.join(", ")}.${standing}`,
    action: `If it lacks a variable in the scratch home, add --pass-env NAME. Otherwise install a tested version: ${installCommand}`,
    failedChecks: failed,
  });
  const error = { ...refusal, message: "The installed harness did not qualify." };
  return { ...report, qualified: false, path: null, error };
}
