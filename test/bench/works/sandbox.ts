import { FakeCodex } from "../fake-codex.ts";
import { race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";
// Installs the peers.
import "../package.json";

const ROUNDS = 100;

export async function measure(binary: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  fake.willSay(1);
  const ms = await race(fake, ROUNDS, {
    plain: fake.viaProse,
    "--sandbox": fake.viaProseWith("--sandbox", "--allow-read", fake.stream),
    "sandbox-runtime": fake.viaSandboxRuntime,
  });
  printFigures(`Short run, confined and not (median of ${ROUNDS})`, "ms", ms);
  return [
    ["confined short run / sandbox-runtime", ms["--sandbox"] / ms["sandbox-runtime"], 0.33],
    ["what --sandbox adds to a metered run, ms", ms["--sandbox"] - ms.plain, 60],
  ];
}
