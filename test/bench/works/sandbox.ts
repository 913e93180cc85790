import { FakeCodex } from "../fake-codex.ts";
import { race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";

const ROUNDS = 100;

export async function measure(binary: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  fake.willSay(1);
  const ms = await race(fake, ROUNDS, {
    plain: fake.viaProse,
    "--sandbox": fake.viaProseWith("--sandbox", "--allow-read", fake.stream),
  });
  printFigures(`Short run, confined and not (median of ${ROUNDS})`, "ms", ms);
  return [["what --sandbox adds to a metered run, ms", ms["--sandbox"] - ms.plain, 60]];
}
