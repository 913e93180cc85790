// `npm run demo`: the compiled binary and real Claude Code, with a scripted model behind them.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { proseCommand } from "../src/platform/shell-words.ts";
import { startScriptedModel } from "../src/rehearsal/scripted-model.ts";
import { realClaude } from "../test/harness/claude/real.ts";
import { interpreter } from "../test/support/interpreter.ts";
import { Scratch } from "../test/support/scratch.ts";

const PROGRAM = "slogan.prose.md";
const COMMAND = [
  ...["--harness", "claude-sdk", "--permission-mode", "acceptEdits"],
  ...["--native-allow-tool", "Bash", "--kernel", "../kernel"],
  ...["run", PROGRAM, "--product", "tea"],
];
const DRAFTS = ["Take time for tea.", "Steep, sip, repeat.", "A better day, by the cupful."];

using box = new Scratch({ claude: realClaude() });
cpSync(join(import.meta.dir, "kernel"), join(box.root, "kernel"), { recursive: true });
cpSync(join(import.meta.dir, PROGRAM), join(box.workspace, PROGRAM));

const compose = (wanted: string): string =>
  wanted.startsWith("three") ? DRAFTS.join("\n") : DRAFTS[1];
using model = startScriptedModel(interpreter({ compose }));

console.log(
  "Claude Code is real here, but the model is scripted: no account is needed or touched.",
);
console.log(`\n$ cat ${PROGRAM}\n${box.read(PROGRAM)}\n$ ${proseCommand(COMMAND)}`);
const { exitCode, stdout, stderr } = await box.prose(COMMAND, {
  env: {
    ANTHROPIC_API_KEY: "dummy-key-for-the-demo",
    PROSE_PROVIDER_URL: model.url,
    PROSE_VERBOSE: "true",
  },
});
console.log(stderr + stdout);
for (const path of new Bun.Glob("runs/*/bindings/editor/slogan.md").scanSync(box.workspace)) {
  console.log(`$ cat ${path}\n${box.read(path)}`);
}
process.exitCode = exitCode;
