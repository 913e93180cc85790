// Opens a run as `prose` does, takes two turns, and prints its events and then its state.
// Usage: bun two-turns.ts PROSE [runner options]
import { existsSync } from "node:fs";
import { parseCommandLine } from "../../src/cli/command-line.ts";
import { settingsTable, toFlags } from "../../src/cli/options.ts";
import { loadConfiguration } from "../../src/config/load-configuration.ts";
import { withScope } from "../../src/process/run-scope.ts";
import { makePlan } from "../../src/run/plan/checks.ts";
import { EventLog, SILENT_REPORTER } from "../../src/run/record/event-log.ts";
import { Run } from "../../src/run/run.ts";
import { Tries } from "../../src/run/tries.ts";

const [prose, ...options] = process.argv.slice(2);
// Guardians are this executable, started again.
process.execPath = prose;

const { env } = process;
const { settings, cwd } = await loadConfiguration(
  settingsTable,
  toFlags(parseCommandLine(options).options),
  env,
);
const never = new AbortController().signal;
const request = { settings, cwd, env, argv: [], interrupts: { stop: never, kill: never } };
const print = (value: object) => console.log(JSON.stringify(value));

await withScope(request, async (scope) => {
  const plan = await makePlan("run", request, scope);
  await using run = await Run.create(
    plan,
    { request, scope },
    new Tries(request, new EventLog({ ...SILENT_REPORTER, event: print })),
  );
  run.adopt(plan);
  // A second source of events, as a meter would be.
  const call = { kind: "tool.started", toolCallId: "", tool: "", summary: "" };
  const source = setInterval(() => existsSync("spend") && run.recorder.record(call), 10);
  await run.turn("first");
  await run.turn("second");
  clearInterval(source);
  await run.close();
  print(run.recorder.state);
});
process.exit();
