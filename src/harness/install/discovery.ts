// Finds a harness on PATH and asks its version. That costs up to a second, so the cache directory keeps the answer where that is safe.
import { realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { type ErrorDetails, RunnerError } from "../../contract/errors.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { clip } from "../../platform/clip.ts";
import { sha256 } from "../../platform/digest.ts";
import { cacheDirectory, findOnPath } from "../../platform/environment.ts";
import { readStored, writeCache } from "../../platform/private-files.ts";
import { type Captured, describeEnding } from "../../process/guardian-protocol.ts";
import type { RunScope } from "../../process/run-scope.ts";
import { Redactor } from "../../secrets/redaction.ts";
import { listInheritedSecrets } from "../auth/route.ts";
import { type Harness, toAdapterId } from "../harness.ts";
import { findInterpreter } from "./interpreter.ts";
import { createProbe } from "./probe.ts";
import { type Installed, listAdmitted } from "./versions.ts";

const MAX_QUOTED_CHARACTERS = 400;
/** The file may not be run, or is built for another processor or C library. */
const LASTING_START_ERRORS = /EACCES|EPERM|ENOEXEC|ENOENT/;

/** An executable that is to tell its version, and the run that asks. */
interface Question {
  harness: Harness;
  executable: string;
  scope: RunScope;
  settings: Settings;
}

const CACHE_FORMAT = "openprose.harness-version-cache/1";
const entrySchema = z.object({
  schema: z.literal(CACHE_FORMAT),
  identity: z.string(),
  version: z.string(),
  versionLine: z.string(),
});

export function discoveryError(
  code: "HARNESS_UNAVAILABLE" | "HARNESS_INCOMPATIBLE",
  harness: Harness,
  details: ErrorDetails,
): RunnerError {
  return new RunnerError(code, {
    action: `Install it and put it on PATH: ${harness.installCommand}`,
    adapterId: toAdapterId(harness),
    executableNames: [harness.executable],
    detectedVersion: null,
    admittedVersions: listAdmitted(harness.versions),
    repairCommand: harness.installCommand,
    fallbackAttempted: false,
    ...details,
  });
}

export function findExecutable(harness: Harness, env: Environment): string {
  const located = harness.locate?.();
  if (located) return located;
  const executable = findOnPath(harness.executable, env);
  if (!executable) {
    const reason = `No ${harness.executable} was found on PATH. Only an executable file in an absolute entry counts.`;
    throw discoveryError("HARNESS_UNAVAILABLE", harness, { reason });
  }
  if (realpathSync(executable) !== process.execPath) return executable;
  throw new RunnerError("RECURSIVE_INVOCATION", {
    reason: `${executable} is prose itself.`,
    action: `Put the real ${harness.executable} ahead of it on PATH.`,
  });
}

/** Why the harness did not tell its version, and the next step. `answer.output` is redacted and short. */
function explainFailure({ harness, executable, scope }: Question, answer: Captured): ErrorDetails {
  const { prerequisites = [], installCommand } = harness;
  const { output, signal, failure = "" } = answer;
  const interpreter = findInterpreter(executable, scope.env);
  if (interpreter && !interpreter.path) {
    const { name } = interpreter;
    const how = prerequisites.find((need) => need.executable === name)?.installCommand;
    // The quotes show a Windows line ending.
    const reason = `${executable} needs ${JSON.stringify(name)}, which cannot be found.`;
    if (!/^[\w.+-]+$/.test(name)) return { reason, action: `Reinstall it: ${installCommand}` };
    return { reason, action: `Put ${name} on PATH${how ? `, or install it: ${how}` : "."}` };
  }
  const reason = `${executable} --version ${describeEnding(answer)}${output ? `: ${output}` : "."}`;
  const isPassing = failure ? !LASTING_START_ERRORS.test(failure) : signal === "SIGKILL";
  if (isPassing)
    return { reason, action: "Run it again when the machine is less busy.", retryable: true };
  const needs = prerequisites.map((need) => ` It needs ${need.executable} ${need.versionRange}.`);
  return {
    reason,
    action: `It is installed, but fails.${needs.join("")} Mend the cause shown, add --pass-env NAME if it lacks a variable, or reinstall it for this machine: ${installCommand}`,
  };
}

async function askVersion(question: Question): Promise<Installed> {
  const { harness, executable, scope, settings } = question;
  const probe = createProbe(harness, executable, scope, settings);
  const answer = await probe(harness.versionArguments ?? ["--version"]);
  for (const line of answer.code === 0 ? answer.output.split("\n") : []) {
    const version = harness.versionLine.exec(line.trim())?.[1];
    if (version) return { executable, version, versionLine: line.trim() };
  }
  const secrets = listInheritedSecrets(scope.env, settings, harness);
  const said = new Redactor(secrets).text(answer.output);
  const output = clip(said.trim(), MAX_QUOTED_CHARACTERS);
  if (answer.code === 0) {
    throw discoveryError("HARNESS_INCOMPATIBLE", harness, {
      reason: `${executable} --version names no ${harness.family} version: ${output}`,
      action: `If that is another program, put the real one ahead of it on PATH: ${harness.installCommand}`,
    });
  }
  const details = explainFailure(question, { ...answer, output });
  const { explainCrash } = await import("../../process/host-failure.ts");
  const crash = { cwd: scope.cwd, program: executable, words: said, reason: details.reason ?? "" };
  const hostFailure = explainCrash(crash);
  if (hostFailure) throw RunnerError.from(hostFailure);
  throw discoveryError("HARNESS_UNAVAILABLE", harness, details);
}

/** A text that changes whenever the file is replaced or written to. */
function identifyFile(path: string): string {
  const { dev, ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  return [dev, ino, size, mtimeNs, ctimeNs].join(":");
}

/**
 * A shim stays the same while the program behind it changes. So a file stands for a version only
 * if it lies in an npm package of that version, or its own path names the harness and the version.
 */
function isThatVersion(path: string, harness: Harness, version: string): boolean {
  const packageDirectory = /^.*\/node_modules\/(?:@[^/]+\/)?[^/.][^/]*(?=\/)/.exec(path)?.[0];
  if (!packageDirectory)
    return path.includes(harness.executable) && path.split("/").includes(version);
  const manifest = z.object({ version: z.literal(version) });
  return readStored(join(packageDirectory, "package.json"), manifest) !== undefined;
}

async function recallVersion(question: Question): Promise<Installed> {
  const { harness, executable, scope } = question;
  const path = realpathSync(executable);
  // A script that started under one `node` may not start under another, or without one.
  const interpreter = findInterpreter(path, scope.env);
  if (interpreter && !interpreter.path) return askVersion(question);
  const identity = identifyFile(path) + (interpreter?.path ? identifyFile(interpreter.path) : "");
  const name = `${harness.family}-${sha256(dirname(path)).slice(0, 16)}.json`;
  const file = join(cacheDirectory(scope.env), "harness-versions", name);
  const entry = readStored(file, entrySchema);
  const isKnown = entry?.identity === identity;
  const { version, versionLine } = isKnown ? entry : await askVersion(question);
  if (!isKnown && isThatVersion(path, harness, version))
    writeCache(file, { schema: CACHE_FORMAT, identity, version, versionLine });
  return { executable, version, versionLine };
}

/** The doctor both lists a harness and checks it, and must not wait for a slow one twice. */
const answersByScope = new WeakMap<RunScope, Map<string, Promise<Installed>>>();

/** `fresh` asks even if the version is remembered: the files around the executable may be broken. */
export async function detectInstallation(
  harness: Harness,
  executable: string,
  scope: RunScope,
  settings: Settings,
  fresh = false,
): Promise<Installed> {
  const answers = answersByScope.getOrInsertComputed(scope, () => new Map());
  const ask = fresh ? askVersion : recallVersion;
  const question = { harness, executable, scope, settings };
  return {
    ...(await answers.getOrInsertComputed(harness.family, () => ask(question))),
    executable,
  };
}
