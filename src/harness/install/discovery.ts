// Finds a harness and its version.

import { realpathSync } from "node:fs";
import { type ErrorDetails, RunnerError } from "../../contract/errors.ts";
import type { Environment } from "../../contract/runner.ts";
import { findOnPath } from "../../platform/environment.ts";
import type { RunScope } from "../../process/run-scope.ts";
import { type Harness, toAdapterId } from "../harness.ts";
import { listAdmitted } from "./admitted-versions.ts";
import type { Installed, Version } from "./installation.ts";
import { createProbe } from "./probe.ts";
import { recallVersion } from "./version-cache.ts";

const MAX_QUOTED_CHARACTERS = 400;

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
    const reason = `No ${harness.executable} was found on PATH.`;
    throw discoveryError("HARNESS_UNAVAILABLE", harness, { reason });
  }
  if (realpathSync(executable) !== process.execPath) return executable;
  throw new RunnerError("RECURSIVE_INVOCATION", {
    reason: `${executable} is prose itself.`,
    action: `Put the real ${harness.executable} ahead of it on PATH.`,
  });
}

async function askVersion(harness: Harness, executable: string, scope: RunScope): Promise<Version> {
  const probe = createProbe(harness, executable, scope);
  const args = harness.versionArguments ?? ["--version"];
  let answer = await probe(args);
  // A version manager's shim may need HOME to find the real program.
  if (answer.code) answer = await probe(args, { HOME: scope.env.HOME });
  const said = answer.output.trim().slice(0, MAX_QUOTED_CHARACTERS);
  if (answer.code !== 0) {
    const outcome = answer.failure ?? `ended with ${answer.code ?? answer.signal}`;
    const reason = `${executable} --version ${outcome}${said ? `: ${said}` : "."}`;
    throw discoveryError("HARNESS_UNAVAILABLE", harness, { reason });
  }
  for (const line of answer.output.split("\n")) {
    const version = harness.versionLine.exec(line.trim())?.[1];
    if (version) return { version, versionLine: line.trim() };
  }
  const reason = `${executable} --version names no ${harness.family} version: ${said}`;
  throw discoveryError("HARNESS_INCOMPATIBLE", harness, { reason });
}

export async function detectInstallation(
  harness: Harness,
  executable: string,
  scope: RunScope,
): Promise<Installed> {
  const ask = (): Promise<Version> => askVersion(harness, executable, scope);
  return { executable, ...(await recallVersion(harness, executable, scope.env, ask)) };
}
