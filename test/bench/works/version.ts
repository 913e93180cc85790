import { join } from "node:path";
import { compile } from "../../../build/compile.ts";
import { Scratch } from "../../support/scratch.ts";
import { race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";

const ROUNDS = 500;

export async function measure(binary: string): Promise<Score[]> {
  using box = new Scratch();
  const empty = join(box.root, "empty");
  await compile({ entry: box.write("empty.ts", ""), outfile: empty, native: true });
  const ms = await race(box, ROUNDS, {
    prose: { argv: [binary, "--version"], proof: /^prose \d/ },
    "empty binary": { argv: [empty], proof: /^$/ },
  });
  printFigures(`--version (median of ${ROUNDS})`, "ms", ms);
  return [["--version / empty binary", ms.prose / ms["empty binary"], 1.2]];
}
