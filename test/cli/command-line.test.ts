import { expect, test } from "bun:test";
import { type CommandLine, parseCommandLine } from "../../src/cli/command-line.ts";
import { toProblem } from "../../src/contract/errors.ts";
import type { Problem } from "../../src/contract/result.ts";

function parse(line: string): CommandLine {
  return parseCommandLine(line.split(" ").filter(Boolean));
}

function catchProblem(line: string): Problem | undefined {
  try {
    parse(line);
    return undefined;
  } catch (error) {
    return toProblem(error);
  }
}

test.each([
  // argv, target, the runner's options, words, the options that are forwarded with a warning
  ["", "model", "", "", ""],
  ["run a.md", "model", "", "run a.md", ""],
  ["--model m --verbose run a.md", "model", "model=m verbose", "run a.md", ""],
  ["--model=cli run", "model", "model=cli", "run", ""],
  ["--model cli run", "model", "model=cli", "run", ""],
  ["-h", "model", "help", "", ""],
  ["--output json cli doctor --dry-run", "cli", "output=json", "doctor --dry-run", ""],
  ["-- cli doctor", "verbatim", "", "cli doctor", ""],
  ["-- run a.md --dry-run", "verbatim", "", "run a.md --dry-run", ""],
  ["run a.md -- --dry-run", "model", "", "run a.md -- --dry-run", ""],
  ["run a.md --topic x --max-words 9", "model", "", "run a.md --topic x --max-words 9", ""],
  ["run a.md --harness codex x", "model", "harness=codex", "run a.md x", ""],
  ["run --harness=codex a.md", "model", "harness=codex", "run a.md", ""],
  ["--harness omp run --harness x", "model", "harness=omp", "run --harness x", "--harness"],
  [
    "run --model m --help --model=n",
    "model",
    "",
    "run --model m --help --model=n",
    "--model, --help",
  ],
  ["run --native-max-turns 3", "model", "", "run --native-max-turns 3", "--native-max-turns"],
  ["write --dry-run", "model", "", "write --dry-run", "--dry-run"],
])("prose %s", (argv, target, options, words, forwarded) => {
  const line = parse(argv);
  expect({
    target: line.target,
    options: line.options.map(({ name, value }) => (value ? `${name}=${value}` : name)).join(" "),
    words: line.words.join(" "),
    forwarded: line.warnings.map(({ message }) => message.split(" after ")[0]).join(),
  }).toEqual({ target, options, words, forwarded });
});

test.each([
  ["run a.md --dry-run", "Run: prose --dry-run run a.md"],
  ["run a.md --max-cost 1", "Run: prose --max-cost 1 run a.md"],
  ["run a.md --max-tokens=5 x", "Run: prose --max-tokens=5 run a.md x"],
  [
    "--verbose run a.md --model m --max-tool-calls 2",
    "Run: prose --verbose --model m --max-tool-calls 2 run a.md",
  ],
  ["--modle m run", "Did you mean --model?"],
  ["--model", "Write --model VALUE"],
  ["--model --verbose run", "Write --model VALUE"],
  ["--verbose=1 run", "Write --verbose alone."],
  ["run a.md --harness", "Write --harness VALUE"],
])("prose %s is refused with %j", (argv, action) => {
  expect(catchProblem(argv)).toMatchObject({
    code: "INVOCATION_INVALID",
    action: expect.stringContaining(action),
  });
});
