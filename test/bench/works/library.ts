import { join } from "node:path";
import { FakeCodex } from "../fake-codex.ts";
import { race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";

const ROUNDS = 100;
/** The shape of the OpenProse skill. */
const [FILES, DIRECTORIES, FILE_BYTES] = [394, 170, 3500];

export async function measure(binary: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  fake.willSay(1);
  const entry = "A line of the kernel.\n".repeat(1300);
  fake.write("alone.md", entry);
  fake.write("skill/SKILL.md", entry);
  for (let index = 1; index < FILES; index++) {
    fake.write(`skill/${index % DIRECTORIES}/${index}.md`, `${index}`.padEnd(FILE_BYTES));
  }
  const on = (kernel: string) => ({
    ...fake.viaProse,
    env: { ...fake.env, PROSE_KERNEL: join(fake.workspace, kernel) },
  });
  const ms = await race(fake, ROUNDS, { "one file": on("alone.md"), library: on("skill") });
  printFigures(`Short run, by its kernel (median of ${ROUNDS})`, "ms", ms);
  return [
    [`${FILES} files / one file`, ms.library / ms["one file"]],
    [`${FILES} files - one file, ms`, ms.library - ms["one file"], 25],
  ];
}
