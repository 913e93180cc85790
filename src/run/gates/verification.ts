// Runs one command of `--verify`, under the run's deadline.
import { interrupted, problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { clip, HeadAndTail } from "../../platform/clip.ts";
import { describeEnding, type Exit } from "../../process/guardian-protocol.ts";
import { addGuardian } from "../../process/run-scope.ts";
import { runUserCommand } from "../../process/user-command.ts";
import type { Run } from "../run.ts";

const MAX_OUTPUT_CHARACTERS = 16_000;
const MAX_COMMAND_CHARACTERS = 200;
const QUOTED_LINES = 20;
const MAX_LINE_CHARACTERS = 300;

function describeFailure(name: string, exit: Exit, output: string): Problem {
  const lines = output.trimEnd().split("\n").slice(-QUOTED_LINES);
  const quote = lines.map((line) => clip(line, MAX_LINE_CHARACTERS)).join("\n");
  return problem("VERIFY_FAILED", {
    reason: `${name} ${describeEnding(exit)}.\n${quote}`.trimEnd(),
  });
}

/** Undefined if it exits 0. */
export async function verify(command: string, run: Run): Promise<Problem | undefined> {
  const { recorder, deadline, context } = run;
  const name = `The verification \`${clip(command.replace(/\s+/g, " "), MAX_COMMAND_CHARACTERS)}\``;
  const kept = new HeadAndTail(MAX_OUTPUT_CHARACTERS);
  const redacting = recorder.redactor.stream();
  const work = {
    what: name,
    action: "Raise --timeout, which covers the agent and every verification.",
    graceMs: 0,
  };

  recorder.record({ kind: "verification.started", command });
  return deadline.limit(work, async (stop) => {
    await using guardian = addGuardian(context.scope);
    const { exit, sweep } = await runUserCommand(
      {
        argv: ["/bin/sh", "-c", command],
        env: run.composeToolEnvironment(),
        stop,
        kill: context.request.interrupts.kill,
        onOutput: (text) => void kept.push(redacting.push(text)),
      },
      { ...context.scope, guardian },
    );
    const output = Bun.stripANSI(kept.push(redacting.end()).text);
    recorder.record({ kind: "tree.swept", sweep });
    recorder.record({
      kind: "verification.completed",
      command,
      exitCode: exit?.code ?? null,
      output,
    });
    if (!exit) return interrupted(stop).problem;
    return exit.hostFailure ?? (exit.code === 0 ? undefined : describeFailure(name, exit, output));
  });
}
