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
  ["run a.md --timeout 3m", "model", "", "run a.md --timeout 3m", "--timeout"],
  ["upgrade --dry-run", "model", "", "upgrade --dry-run", ""],
  ["test a.prose.md --dry-run", "model", "", "test a.prose.md --dry-run", "--dry-run"],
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
  ["run a.md --verify false x", "for the program: prose run a.md x -- --verify false"],
  [
    "test a.md --strict -- x",
    "Run: prose --strict test a.md -- x  # or, if it is for the program: prose test a.md -- --strict x",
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

test.each([
  ...["--expect a", "--reject a::b", "--verify=true", "--answer-schema s.json", "--max-fixes 1"],
  ...["--max-cost 1", "--max-tokens 1", "--max-tool-calls 1", "--native-max-turns 1"],
  ...[
    "--strict",
    "--on-denial fail",
    "--config c.toml",
    "--no-project-config",
    "--kernel-sha256 a",
  ],
  ...["--sandbox", "--allow-host a", "--allow-read a", "--meter", "--permission-mode plan"],
  ...["--native-deny-tool Bash", "--codex-network false"],
])("%s is refused after any command, and is the program's after a --", (option) => {
  for (const command of ["run a.md", "test a.md", "a.md", "review this"]) {
    const { suggestedArgv } = catchProblem(`${command} ${option}`).details;
    expect(suggestedArgv.join(" ")).toBe(`${option} ${command}`);
    expect(parse(`${command} -- ${option}`)).toMatchObject({ options: [], warnings: [] });
  }
});

test("one letter gets no guess", () => {
  expect(catchProblem("-p hello").action).toBe("--help --verbose lists them all.");
});
