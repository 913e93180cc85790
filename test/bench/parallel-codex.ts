// Counts the commands that a matrix of real, sandboxed Codex attempts loses. Linux only.
// Usage: bun run soak:codex [--attempts 400] [--jobs 8]
import { parseArgs } from "node:util";
import { codexRig } from "../harness/codex/real.ts";
import { inOrder } from "../support/scripted-model.ts";

const COMMANDS = 4;

const { values } = parseArgs({
  options: {
    attempts: { type: "string", default: "400" },
    jobs: { type: "string", default: "8" },
  },
});
const attempts = Number(values.attempts);

// What the model is told decides what ran, so the count does not rest on what prose notices.
let ran = 0;
const commands = Array(COMMANDS).fill({ shell: "touch made && echo ran" });
const script = inOrder(...commands, { text: "Done." });
using rig = codexRig((request) => {
  const result = request.toolResults.at(-1);
  if (result?.endsWith("Output:\nran\n")) ran++;
  else if (result) console.error(`Lost: ${result}`);
  return script(request);
});
rig.write("w/p.md", "");
rig.write(
  "m.toml",
  `repeat = ${attempts}
[[cell]]
name = "codex"
harness = "codex-sdk"
permission_mode = "workspace-write"
strict = true
[[case]]
name = "commands"
argv = ["run", "p.md"]
workspace = "w"
scored = false
`,
);

const options = ["--out", "out", "--jobs", values.jobs];
const { exitCode, stdout } = await rig.prose(["cli", "matrix", "run", "m.toml", ...options]);
const lost = attempts * COMMANDS - ran;
const { files, processes } = rig.leftovers();
console.log(stdout, { exitCode, ran, lost, "left behind": [...files, ...processes] });
process.exitCode = exitCode === 0 && lost === 0 ? 0 : 1;
