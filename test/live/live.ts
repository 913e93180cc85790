// `npm run test:live`: runs the jobs, and prints a table that holds no key, address or word of the model's.
import { mkdtempSync, writeFileSync } from "node:fs";
import { release, tmpdir } from "node:os";
import { join } from "node:path";
import { script } from "../../build/script.ts";
import { compareCounts, JOBS, type Row } from "./jobs.ts";
import { readTarget, type Target, USAGE } from "./target.ts";
import { Trial } from "./trial.ts";

function describeProvider({ providerUrl, profile }: Target): string {
  if (!providerUrl) return new URL(profile.provider.url).hostname;
  const isLocal = ["127.0.0.1", "localhost", "[::1]"].includes(new URL(providerUrl).hostname);
  return isLocal ? "a local server" : "a gateway";
}

function describeSetup({ target, result }: Trial): string {
  const { runner, adapter, model, access } = result;
  return [
    `- prose ${runner.version} (${runner.commit.slice(0, 12)}), on ${process.platform} ${release()} ${process.arch}`,
    `- ${target.harness.id}: ${adapter.harnessVersion}, with ${access?.level} access kept by ${access?.keptBy}`,
    `- model ${model ?? target.model ?? "unknown"}, at ${describeProvider(target)}, with ${target.profile.id}`,
  ].join("\n");
}

function formatRow(name: string, [verdict, seen]: Row, { result }: Partial<Trial> = {}): string {
  const seconds = result && (result.timing.durationMs / 1000).toFixed(1);
  const tokens = result && "totalTokens" in result.usage ? result.usage.totalTokens : "";
  return `| ${[name, verdict, seen, seconds, tokens].join(" | ")} |`;
}

/** The events are not for a report, since they hold paths and whatever the model said. */
function keepEvents({ events, error }: Trial): void {
  const file = join(mkdtempSync(join(tmpdir(), "prose-live-")), "events.jsonl");
  writeFileSync(file, events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  if (error) console.error(`  ${error.details?.reason ?? error.message}`);
  console.error(`  Its events are in ${file}`);
}

await script(USAGE, async () => {
  const target = readTarget(process.argv.slice(2), process.env);
  using scratches = new DisposableStack();
  // Ctrl-C stops the run under way, which then ends the suite, so that its scratch is removed.
  let isInterrupted = false;
  process.once("SIGINT", () => (isInterrupted = true));
  const obstacle = await scratches.use(new Trial(target)).findObstacle();
  if (obstacle) throw new Error(`No job can start. prose says:\n${obstacle}`);

  const rows: [name: string, row: Row, trial?: Trial][] = [];
  for (const [name, job] of Object.entries(JOBS)) {
    const trial = scratches.use(new Trial(target));
    const row = await job(trial);
    if (isInterrupted) throw new Error("Interrupted.");
    console.error(`${name}: ${row[0]}`);
    if (!["passed", "skipped"].includes(row[0])) keepEvents(trial);
    rows.push([name, row, trial]);
  }
  const trials = rows.map(([, , trial]) => trial);
  rows.push(["Our counts", compareCounts(trials)]);

  console.log(`\n${describeSetup(trials[0])}\n`);
  console.log("| Job | Verdict | Seen | Seconds | Tokens |\n| --- | --- | --- | --: | --: |");
  for (const row of rows) console.log(formatRow(...row));
  const verdicts = rows.map(([, [verdict]]) => verdict);
  if (verdicts.includes("FAILED")) process.exitCode = 1;
  else if (verdicts.includes("model missed") || verdicts.includes("unclear")) process.exitCode = 2;
});
