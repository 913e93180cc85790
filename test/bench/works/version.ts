import { join } from "node:path";
import { compile } from "../../../build/compile.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";

const ROUNDS = 500;

export async function version(binary: string): Promise<Score[]> {
  using box = new Sandbox();
  const empty = join(box.root, "empty");
  await compile({ entry: box.write("empty.ts", ""), outfile: empty });
  const ms = await race(box, ROUNDS, {
    prose: { argv: [binary, "--version"], proof: /^prose \d/ },
    "empty binary": { argv: [empty], proof: /^$/ },
  });
  printFigures(`--version (median of ${ROUNDS})`, "ms", ms);
  return [["--version / empty binary", ms.prose / ms["empty binary"], 1.2]];
}
