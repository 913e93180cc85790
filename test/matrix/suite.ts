// A scratch machine with an instant fake Claude, for many attempts and for staged faults.
import { join } from "node:path";
import { type RunOptions, Scratch } from "../support/scratch.ts";

export const KEY = "dummy-anthropic-key";

/** It runs the workspace's agent.sh, if there is one, which may set $answer or end the run. */
export function fakeClaude(version = "2.1.358") {
  return `[ "$1" = --version ] && echo "${version} (Claude Code)" && exit
read -r task
echo '{"type":"system","subtype":"init","apiKeySource":"ANTHROPIC_API_KEY"}'
answer=done
end() {
  printf '{"type":"result",%s,"total_cost_usd":0.1,"usage":{"input_tokens":90,"output_tokens":10}}\\n' "$1"
  exit
}
[ -f agent.sh ] && . ./agent.sh
end '"is_error":false,"result":"'"$answer"'"'`;
}

/** A line for agent.sh, with which the provider refuses the run. */
export function refuse(status: number, words: string) {
  return `end '"is_error":true,"api_error_status":${status},"result":"${words}"'`;
}

export const CELL =
  '[[cell]]\nname = "one"\nharness = "claude-sdk"\npermission_mode = "acceptEdits"\n';

export function cell(name: string, more = "") {
  return `${CELL.replace('"one"', JSON.stringify(name))}${more}\n`;
}

/** It has a gate that always holds, so that its passes count in the rates. */
export function testCase(name: string, more = "") {
  const gate = /^reject =/m.test(more) ? "" : 'reject = ["absent::x"]\n';
  return `[[case]]\nname = ${JSON.stringify(name)}\nargv = ["run", "p.md"]\nworkspace = "w"\n${gate}${more}\n`;
}

export class Suite extends Scratch {
  /** Gets a line, the attempt's directory, whenever the harness is launched. */
  readonly #launches = join(this.root, "launches");

  constructor(matrix = CELL + testCase("a"), agent = "") {
    super();
    this.script("claude", fakeClaude());
    Object.assign(this.env, { ANTHROPIC_API_KEY: KEY, PROSE_KERNEL: this.kernel });
    this.write("m.toml", matrix);
    this.write(this.#launches, "");
    this.write("w/p.md", "");
    this.write("w/agent.sh", `echo "\${PWD#*/attempts/}" >> ${this.#launches}\n${agent}\n`);
  }

  static command(...options: string[]) {
    const out = options.includes("--out") ? [] : ["--out", "out"];
    return ["cli", "matrix", "run", "m.toml", ...out, ...options];
  }

  run(options: string[] = [], how?: RunOptions) {
    return this.prose(Suite.command(...options), how);
  }

  report(...words: string[]) {
    return this.prose(["cli", "matrix", "report", ...words]);
  }

  /** As `case/cell/attempt`. */
  get launches() {
    return (
      this.read(this.#launches)
        .match(/.*(?=\/workspace$)/gm)
        ?.filter(Boolean) ?? []
    );
  }

  outcomes(directory = "out") {
    const lines = this.read(join(directory, "outcomes.jsonl")).split("\n");
    return lines.slice(0, -1).map((line) => JSON.parse(line));
  }
}
