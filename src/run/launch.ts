// Carries out a plan: private files, environment, supervision, and the checks that follow.

import { mkdirSync, writeFileSync } from "node:fs";
import { problem } from "../contract/errors.ts";
import type { Reporter } from "../contract/events.ts";
import { RECURSION_VARIABLE } from "../contract/runner.ts";
import { general } from "../contract/settings.ts";
import type { Launch } from "../harness/adapter.ts";
import { childEnvironment, secretsOf } from "../harness/child-environment.ts";
import { type Site, startDirectory } from "../harness/probe.ts";
import { warning } from "../harness/steps.ts";
import { PRIVATE_DIRECTORY_MODE, PRIVATE_FILE_MODE } from "../platform/private-files.ts";
import { Redactor } from "../platform/redaction.ts";
import type { EventLog } from "./event-log.ts";
import { limitsOf } from "./limits.ts";
import { NativeLog } from "./native-log.ts";
import type { ReadyPlan } from "./plan.ts";
import { Recorder } from "./recorder.ts";
import type { RunRequest } from "./request.ts";
import type { RunState } from "./run-state.ts";
import { maxStdoutBytes } from "./stream-limits.ts";
import { type Moments, supervise } from "./supervisor.ts";

export interface Launching {
  request: RunRequest;
  plan: ReadyPlan;
  site: Site;
  log: EventLog;
  reporter: Reporter;
  /** Called once nothing can stop the launch any more. */
  announce(): void;
}

function writePrivateFiles({ directories, files }: Launch, site: Site): void {
  for (const path of directories) {
    if (path.startsWith(`${site.directory.path}/`))
      mkdirSync(path, { mode: PRIVATE_DIRECTORY_MODE });
    else site.guardian.makeDirectory(path);
  }
  for (const [path, content] of Object.entries(files)) {
    writeFileSync(path, content, { mode: PRIVATE_FILE_MODE, flag: "wx" });
  }
}

function removePrivateFiles(site: Site, recorder: Recorder): void {
  const stuck = site.guardian.removeDirectories();
  if (stuck.length === 0) return;
  const reason = `This could not be removed: ${stuck.join(", ")}`;
  recorder.record({
    kind: "cleanup.failed",
    failure: problem("PROCESS_CLEANUP_FAILED", { reason }),
  });
}

async function watchFiles({
  settings,
  cwd,
}: RunRequest): Promise<() => Promise<RunState["expectations"]>> {
  const patterns = settings.get(general.expect);
  if (patterns.length === 0) return async () => [];
  return (await import("./expectations.ts")).watchExpectations(patterns, cwd);
}

export async function launch(launching: Launching): Promise<Moments & { state: RunState }> {
  const { request, plan, site, log, reporter } = launching;
  const { settings, env, interrupts } = request;
  const { harness, auth } = plan.selection;
  const secrets = secretsOf(env, settings, auth);
  const recorder = new Recorder(log, new Redactor(secrets), plan.contract);
  const [token, nonce] = [crypto.randomUUID(), crypto.randomUUID()];

  const checkFiles = await watchFiles(request);
  writePrivateFiles(plan.launch, site);
  if (plan.launch.litter) site.guardian.expectLitter(plan.launch.litter);
  const logPath = settings.get(general.nativeLog);
  using nativeLog = logPath
    ? new NativeLog(
        logPath,
        settings,
        new Redactor([...secrets, token, nonce, site.directory.path]),
      )
    : undefined;
  plan.launch.prepare?.(site.guardian);

  launching.announce();
  for (const { code, message } of plan.warnings) recorder.record(warning(code, message));
  const moments = await supervise({
    guardian: site.guardian,
    command: {
      argv: [plan.admitted.executable, ...plan.launch.args],
      cwd: startDirectory(harness, site),
      env: childEnvironment(env, settings, auth, {
        TMPDIR: site.directory.temporary,
        OPENPROSE_INVOCATION_ID: log.invocationId,
        OPENPROSE_RUN_NONCE: nonce,
        [RECURSION_VARIABLE]: token,
        ...plan.launch.env,
      }),
    },
    session: plan.launch.session,
    recorder,
    reporter,
    interrupts,
    limits: limitsOf(settings, harness),
    maxStdoutBytes: maxStdoutBytes(settings),
    nativeLog,
  });

  removePrivateFiles(site, recorder);
  recorder.record({ kind: "expectations.checked", expectations: await checkFiles() });
  return { ...moments, state: recorder.state };
}
