// The fake copies a named pipe, so one clock sees a record go in and its event come out.

import { writeSync } from "node:fs";
import { open } from "node:fs/promises";
import { codex } from "../../harness/codex/fake.ts";
import { FakeCodex, line, message } from "../fake-codex.ts";
import { printFigures, type Score } from "../scorecard.ts";

const RECORDS = 3000;
const PAUSE_MS = 1;

export async function measure(binary: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  Bun.spawnSync(["mkfifo", fake.stream]);
  const child = fake.spawn(fake.viaProse.argv.slice(1), { binary });
  const events = child.stdout.getReader();
  const pipe = await open(fake.stream, "w");

  const times: number[] = [];
  for (let index = 0; index < RECORDS; index++) {
    await Bun.sleep(PAUSE_MS);
    const record = message(index);
    const began = performance.now();
    writeSync(pipe.fd, record);
    for (let seen = ""; !seen.includes(`"text":"${index} `); ) {
      const { value } = await events.read();
      if (!value) throw new Error(`No event came for record ${index}.`);
      seen += Buffer.from(value).toString();
    }
    times.push(performance.now() - began);
  }
  writeSync(pipe.fd, line(codex.completed));
  await pipe.close();
  if ((await child.exited) !== 0) throw new Error(await child.stderr.text());

  times.sort((a, b) => a - b);
  const [p50, p99] = [0.5, 0.99].map((share) => times[Math.floor(RECORDS * share)]);
  printFigures(`Record to JSONL event (${RECORDS} records)`, "ms", { p50, p99 });
  return [["record to event, p99, ms", p99, 2]];
}
