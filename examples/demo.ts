// `npm run demo`: the compiled binary and real Claude Code, with a scripted model behind them.
import { join } from "node:path";
import { inOrder } from "../src/rehearsal/script.ts";
import { startScriptedModel } from "../src/rehearsal/scripted-model.ts";
import { realClaude } from "../test/support/real-harnesses.ts";
import { Sandbox } from "../test/support/sandbox.ts";

const PROGRAM = "hello.prose.md";
const COMMAND = ["--harness", "claude-sdk", "--permission-mode", "acceptEdits", "run", PROGRAM];

using box = new Sandbox({ claude: realClaude("2.1.358") });
box.write(PROGRAM, await Bun.file(join(import.meta.dir, PROGRAM)).text());
const file = (name: string): string => join(box.workspace, name);

using model = startScriptedModel(
  inOrder(
    { call: { name: "Read", input: { file_path: file(PROGRAM) } } },
    {
      call: {
        name: "Write",
        input: { file_path: file("hello.txt"), content: "Hello from OpenProse.\n" },
      },
    },
    { text: "I wrote the greeting to hello.txt." },
  ),
);

console.log(
  "Claude Code is real here, but the model is scripted: no account is needed or touched.",
);
console.log(`\n$ prose ${COMMAND.join(" ")}`);
const { exitCode, stdout, stderr } = await box.prose(COMMAND, {
  env: {
    ANTHROPIC_API_KEY: "dummy-key-for-the-demo",
    PROSE_PROVIDER_URL: model.url,
    PROSE_KERNEL: join(import.meta.dir, "kernel.md"),
  },
});
console.log(stderr + stdout);
if (exitCode === 0) console.log(`$ cat hello.txt\n${box.read("hello.txt")}`);
process.exitCode = exitCode;
