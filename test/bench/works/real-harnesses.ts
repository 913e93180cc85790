import { cpSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { claudeRig } from "../../harness/claude/real.ts";
import { codexRig } from "../../harness/codex/real.ts";
import type { Rig } from "../../support/rigs.ts";
import { COMPLETED } from "../fake-codex.ts";
import { type Contender, race, runOnce } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";

const ROUNDS = 40;
const ANSWER = "All done.";

/** The argv, variables, input and private files that prose gives the harness, without prose. */
async function bareOf(rig: Rig, name: string, prose: Contender): Promise<Contender> {
  const [real, saved] = [realpathSync(join(rig.bin, name)), join(rig.root, "saved")];
  const recorder = `#!/bin/sh
[ "$1" = --version ] && exec ${real} "$@"
cd ${saved}; printf '%s\\0' "$@" >argv; env -0 >env; cat >stdin; cp -pR "$TMPDIR/.." private
cd "$OLDPWD"; exec ${real} "$@" <${saved}/stdin\n`;
  rig.write(join(saved, name), recorder, 0o755);
  // The meter ends with its run, so the bare harness gets the direct route.
  await runOnce(rig, {
    ...prose,
    env: { PROSE_METER: "false", ...rig.env, PATH: `${saved}:${rig.env.PATH}` },
  });

  const words = (file: string) => readFileSync(join(saved, file), "utf8").split("\0").slice(0, -1);
  const env = Object.fromEntries(words("env").map((word) => word.split(/=(.*)/s, 2)));
  const directory = dirname(env.TMPDIR);
  return {
    argv: [real, ...words("argv")],
    env: { ...env, PATH: rig.env.PATH, PWD: rig.workspace },
    stdin: join(saved, "stdin"),
    proof: new RegExp(ANSWER),
    prepare() {
      rmSync(directory, { recursive: true, force: true });
      cpSync(join(saved, "private"), directory, { recursive: true });
    },
  };
}

export async function measure(binary: string): Promise<Score[]> {
  const scores: Score[] = [];
  for (const [name, rigOf, flags] of [
    ["codex", codexRig, []],
    ["codex", codexRig, ["--permission-mode", "workspace-write"]],
    ["claude", claudeRig, []],
    ["claude", claudeRig, ["--permission-mode", "acceptEdits"]],
  ] as const) {
    using rig = rigOf(() => ({ text: ANSWER }));
    const shim = `#!/bin/sh\nexec ${realpathSync(join(rig.bin, name))} "$@"\n`;
    rmSync(join(rig.bin, name));
    rig.write(join(rig.bin, name), shim, 0o755);
    const argv = [binary, ...flags, "--output", "jsonl", "run", "task.md"];
    const prose = { argv, proof: COMPLETED };
    const ms = await race(rig, ROUNDS, { prose, bare: await bareOf(rig, name, prose) });
    const title = `real ${name} ${flags.length > 0 ? "that may write" : "with no option"}`;
    printFigures(`Trivial run of the ${title}, behind a shim (median of ${ROUNDS})`, "ms", ms);
    scores.push([`${title} / bare`, ms.prose / ms.bare, 1.12]);
  }
  return scores;
}
