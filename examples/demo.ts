// `npm run demo`: the compiled binary and real Claude Code, with a scripted model behind them.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { proseCommand } from "../src/platform/shell-words.ts";
import { realClaude } from "../test/harness/claude/real.ts";
import { interpreter } from "../test/support/interpreter.ts";
import { Scratch } from "../test/support/scratch.ts";
import { startScriptedModel } from "../test/support/scripted-model.ts";

const PROGRAM = "slogan.prose.md";
const PLAIN = ["run", PROGRAM, "--product", "tea"];
const OWN_MODE = ["--permission-mode", "acceptEdits", "--native-allow-tool", "Bash"];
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
Object.assign(box.env, {
  ANTHROPIC_API_KEY: "dummy-key-for-the-demo",
  PROSE_PROVIDER_URL: model.url,
  PROSE_HARNESS: "claude-sdk",
  PROSE_KERNEL: "../kernel",
  PROSE_ACCESS: "workspace",
  PROSE_VERBOSE: "true",
});
const { json } = await box.prose(["--dry-run", "--output", "json", ...PLAIN]);
const { code, details } = json.blockingError ?? json;
const lacksSandbox = code === "SANDBOX_UNAVAILABLE";
if (lacksSandbox)
  console.log(`${details.reason}\nSo the demo uses Claude's own permission mode, and no sandbox.`);

// A flag's permission mode outranks the variable's access.
const command = lacksSandbox ? [...OWN_MODE, ...PLAIN] : PLAIN;
console.log(`\n$ cat ${PROGRAM}\n${box.read(PROGRAM)}\n$ ${proseCommand(command)}`);
const { exitCode, stdout, stderr } = await box.prose(command);
console.log(stderr + stdout);
for (const path of new Bun.Glob("runs/*/bindings/editor/slogan.md").scanSync(box.workspace)) {
  console.log(`$ cat ${path}\n${box.read(path)}`);
}
process.exitCode = exitCode;
