import { CODEX_SUCCEEDS } from "../harness/codex/fake.ts";
import { fakeRig } from "../support/rigs.ts";

/** A fake Codex under `--sandbox`. It runs these lines, with their output in the file `said`. */
export function confinedRig(...lines: string[]) {
  const rig = fakeRig("codex", `{ :\n${lines.join("\n")}\n} > said 2>&1`, CODEX_SUCCEEDS);
  rig.env.PROSE_SANDBOX = "true";
  return rig;
}

/** A line that prints those of these commands that exit 0. */
const whichWork = (...commands: string[]) =>
  commands.map((command, index) => `(${command}) >/dev/null 2>&1 && echo ${index}`).join("\n");

/** Runs the commands in the sandbox, and returns those that worked. */
export async function attempt(
  commands: string[],
  prepare: (rig: ReturnType<typeof confinedRig>) => string[] | undefined,
) {
  using rig = confinedRig(whichWork(...commands));
  const { exitCode, stdout } = await rig.run(prepare(rig));
  if (exitCode !== 0) throw new Error(stdout);
  return rig
    .read("said")
    .split("\n")
    .flatMap((index) => (index ? commands[index] : []));
}
