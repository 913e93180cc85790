// A scripted model that runs a program as a kernel with a library asks. It knows only what each
// request tells it: where the library is, which files the entry names, and what its tools returned.
import { posix } from "node:path";
import { shellWords } from "../../src/platform/shell-words.ts";
import { isSubagent } from "../harness/codex/calls.ts";
import { call } from "./replies.ts";
import type { ModelRequest, Reply, Script } from "./scripted-model.ts";

/** Yields a tool call, is given its result, and returns the last reply. */
type Steps<Result = Reply> = Generator<Reply, Result, string>;

export interface Choices {
  /** Where `runs/` goes. */
  root?: string;
  /** The library's files to read first. Default: every one that the entry names. */
  chooseReading?(entry: string): string[];
  /** What a subagent makes of a result's description. */
  compose?(description: string): string;
  /** The directory of a run in which a program's results are published. */
  chooseOutput?(program: string): string;
}

const LIBRARY = /^The text above is the entry .*: (\/.*)$/m;
const PAGE_LINES = 500;
const JOB = /^Write (.+?) as: (.*)$/gm;
const CODEX_JOB = /"encrypted_content":(".*?[^\\]")/;

const shell = (...words: string[]): Reply => ({ shell: shellWords(words) });

const writeByShell = (path: string, text: string): Reply => ({
  shell: `${shellWords(["mkdir", "-p", posix.dirname(path)])} && ${shellWords(["printf", "%s", text])} > ${shellWords([path])}`,
});

/** The same four things, in the tools of the harness that sent the request. */
export function toolsOf({ tools, raw }: ModelRequest) {
  const common = {
    read: (path: string) => shell("cat", path),
    write: writeByShell,
    end: (text: string): Reply => ({ text }),
  };
  if (tools.includes("Read")) {
    return {
      ...common,
      read: (file_path: string) => call("Read", { file_path }),
      write: (file_path: string, content: string) => call("Write", { file_path, content }),
      delegate: (description: string, prompt: string) => [
        call("Agent", { description, prompt, run_in_background: false }),
      ],
    };
  }
  if (tools.includes("read_file")) {
    return {
      ...common,
      read: (file_path: string) => call("read_file", { file_path }),
      write: (file_path: string, content: string) => call("write_file", { file_path, content }),
      end: (response: string) => call("complete_task", { result: { response } }),
      delegate: (_: string, prompt: string) => [
        call("invoke_agent", { agent_name: "generalist", prompt }),
      ],
    };
  }
  if (raw.includes('"filePath":{')) {
    return {
      ...common,
      read: (filePath: string) => call("read", { filePath }),
      write: (filePath: string, content: string) => call("write", { filePath, content }),
      delegate: (description: string, prompt: string) => [
        call("task", { description, prompt, subagent_type: "general" }),
      ],
    };
  }
  if (tools.includes("read")) {
    return {
      ...common,
      read: (path: string) => call("read", { path }),
      write: (path: string, content: string) => call("write", { path, content }),
      end: (text: string) => (tools.includes("yield") ? call("yield", { data: text }) : { text }),
      delegate: (context: string, task: string) => [
        call("task", { context, tasks: [{ agent: "task", task }] }),
        ...(tools.includes("wait") ? [call("wait", {})] : []),
      ],
    };
  }
  if (tools.includes("execute_shell")) {
    return { ...common, delegate: (_: string, task: string) => [call("delegate", { task })] };
  }
  return {
    ...common,
    delegate: (name: string, message: string) => [
      call("spawn_agent", { task_name: name.replace(/\W/g, "_"), message }, "collaboration"),
      call("wait_agent", { timeout_ms: 30_000 }, "collaboration"),
    ],
  };
}

/** A file or a command's output, without the line numbers or the JSON that a harness adds. */
function unwrap(result: string) {
  const text = result.startsWith('{"exit_code"') ? JSON.parse(result).stdout : result;
  return text.replace(/^Output: |^ *\d+(: ?|[\t→])/gm, "");
}

/** OMP and Codex return only a part of a long file, and say so. */
function* readWhole(request: ModelRequest, path: string): Steps<void> {
  const { read } = toolsOf(request);
  const first = yield read(path);
  const lines = /^(?:\[Showing lines .* of|Total output lines:) (\d+)/m.exec(first)?.[1];
  for (let from = 1; from <= Number(lines); from += PAGE_LINES) {
    const to = from + PAGE_LINES - 1;
    yield request.tools.includes("read")
      ? read(`${path}:${from}-${to}`)
      : shell("sed", "-n", `${from},${to}p`, path);
  }
}

function findKernel({ system, developer }: ModelRequest) {
  const entry = [...system, ...developer].find((text) => LIBRARY.test(text));
  return entry && { entry, library: LIBRARY.exec(entry)[1] };
}

/** Each `##` step and then the program itself, if they return anything. */
function findSteps(program: string) {
  const [own, ...inline] = program.split(/^## /m);
  return [...inline, `main\n${own}`].flatMap((text) => {
    const returns = /^### (?:Returns|Maintains|Expects)\n([^#]*)/m.exec(text)?.[1] ?? "";
    const results = [...returns.matchAll(/^- `([\w-]+)`: (.*)$/gm)].map(([, ...pair]) => pair);
    return results.length > 0 ? { name: text.split("\n")[0], results: new Map(results) } : [];
  });
}

function* work(
  request: ModelRequest,
  jobs: RegExpExecArray[],
  reading: string[],
  choices: Choices,
): Steps {
  const tools = toolsOf(request);
  yield tools.read(reading[1]);
  for (const [, path, description] of jobs) {
    const text = `${choices.compose?.(description) ?? description}\n`;
    const result = yield tools.write(path, text);
    // Claude Code 2.1.243 refuses a subagent's Write of a file named like summary.md.
    if (result.includes("not write report files")) yield writeByShell(path, text);
  }
  return tools.end("Written.");
}

/** Makes the directory of a run, with all the commands that the language needs of a host. */
function* openRun(file: string, { root = "." }: Choices): Steps<{ run: string; digest: string }> {
  const facts = unwrap(yield { shell: "date +%Y%m%d-%H%M%S && openssl rand -hex 3 && pwd" });
  const [, time, random, cwd] = /^(\d{8}-\d{6})\n([0-9a-f]{6})\n(\/.*)/m.exec(facts);
  const run = posix.join(cwd, root, `runs/${time}-${random}`);
  yield { shell: "command -v jq || true" };
  yield {
    shell: `${shellWords(["mkdir", "-p", run])} && ${shellWords(["cp", file, `${run}/root.prose.md`])}`,
  };
  return { run, digest: /\b[0-9a-f]{64}\b/.exec(yield shell("sha256sum", file))[0] };
}

function* lead(request: ModelRequest, reading: string[], choices: Choices): Steps {
  const tools = toolsOf(request);
  const file = JSON.parse(/\{"argv".*\}/.exec(request.user.join("\n"))[0]).argv[2];
  for (const path of reading) yield* readWhole(request, path);
  const program = unwrap(yield tools.read(file));
  const { run, digest } = yield* openRun(file, choices);
  const steps = findSteps(program);
  for (const { name, results } of steps) {
    const jobs = [...results].map(
      ([result, what]) => `Write ${run}/workspace/${name}/${result}.md as: ${what}`,
    );
    for (const reply of tools.delegate(name, `You are the step ${name}.\n${jobs.join("\n")}`))
      yield reply;
  }
  const output = `${run}/${choices.chooseOutput?.(program) ?? "bindings"}`;
  const copies = steps.flatMap(({ name, results }) => [
    ["mkdir", "-p", `${output}/${name}`],
    [
      "cp",
      ...[...results.keys()].map((result) => `${run}/workspace/${name}/${result}.md`),
      `${output}/${name}`,
    ],
  ]);
  yield { shell: copies.map(shellWords).join(" && ") };
  if (!output.endsWith("/bindings")) {
    yield tools.write(`${run}/compiled-intent.json`, JSON.stringify(steps.map(({ name }) => name)));
  }
  yield tools.write(
    `${run}/vm.log.md`,
    [digest, ...steps.map(({ name }) => `${name} ended`), ""].join("\n"),
  );
  return { text: `The results are in ${output.slice(output.lastIndexOf("runs/"))}.` };
}

/** What a subagent was asked. Codex sends that in an item of its own. */
export function findAssignment(request: ModelRequest): string {
  return isSubagent(request) ? JSON.parse(CODEX_JOB.exec(request.raw)[1]) : request.user.join("\n");
}

/** A subagent of Codex may inherit its parent's calls, up to the one that started it. */
export function listResults({ toolResults }: ModelRequest) {
  return toolResults.slice(toolResults.lastIndexOf("aborted") + 1);
}

const namedFiles = (entry: string) => /^Before a run.*/m.exec(entry)[0].match(/[\w/-]+\.md/g);

export function interpreter(choices: Choices = {}): Script {
  return (request) => {
    const kernel = findKernel(request);
    if (!kernel) return { text: "I was told of no library." };
    const names = (choices.chooseReading ?? namedFiles)(kernel.entry);
    const reading = names.map((name) => posix.join(kernel.library, name));
    const jobs = [...findAssignment(request).matchAll(JOB)];
    const steps =
      jobs.length > 0 ? work(request, jobs, reading, choices) : lead(request, reading, choices);
    // The model has no memory, so it goes through its steps again with the results so far.
    return listResults(request).reduce((_, result) => steps.next(result), steps.next()).value;
  };
}
