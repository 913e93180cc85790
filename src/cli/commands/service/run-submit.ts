// `cli run quote` and `cli run submit`: price a hosted run, and start one from options, files and stdin.
import * as z from "zod/mini";
import { invocationError, toProblem } from "../../../contract/errors.ts";
import type { Problem } from "../../../contract/result.ts";
import { matching } from "../../../contract/setting-kinds.ts";
import { stderr } from "../../../output/sink.ts";
import {
  decodeText,
  InputError,
  readFileUpTo,
  readStdinUpTo,
} from "../../../platform/bounded-input.ts";
import { sha256 } from "../../../platform/digest.ts";
import { homeDirectory } from "../../../platform/environment.ts";
import { CORRECT_JSON, findBadLine, parseJson } from "../../../platform/parse-json.ts";
import { expandHome } from "../../../platform/paths.ts";
import { proseCommand } from "../../../platform/shell-words.ts";
import { checkOffered, type RunChoices, readHealth, readQuote } from "../../../service/catalog.ts";
import { ifAnswered } from "../../../service/client.ts";
import { Follower } from "../../../service/follower.ts";
import { ENVIRONMENT_ID, MIB, MODEL_ID } from "../../../service/protocol.ts";
import {
  MAX_SUBMISSION_BYTES,
  PROGRAM_REFERENCE,
  prepareSubmission,
  SEND_LESS,
  type Submission,
} from "../../../service/submission.ts";
import { type Argument, type Call, option, pathOption, positional } from "../../command.ts";
import { RunView, readWaitMs, uuid, waitArg } from "./run-control.ts";
import {
  amend,
  confirmationArgs,
  leavesDoubt,
  type ServiceCall,
  type ServiceCommand,
} from "./service-command.ts";

const HOLD_BASIS = "The hold is set aside while the run lasts. It is not the run's price.";
const MAX_FILE_BYTES = MIB;
const LONGEST_INPUT_NAME = 128;
const NAME_A_FILE = "Name a regular file that you may read, by its path from this directory.";
const REPOSITORY = /^([A-Za-z0-9][\w-]*\/(?!\.\.?(?:@|$))[\w.-]+)(?:@([^\s\p{Cc}]+))?$/u;

const model = matching("MODEL", "an id from `prose cli model list`", MODEL_ID);
const environment = matching("ID", "an id in lower case, such as linux", ENVIRONMENT_ID);
const repository = matching("REPO", "OWNER/NAME or OWNER/NAME@BRANCH", REPOSITORY);
const reference = matching("REF", "[OWNER/]SLUG[@REV], REV a number or an id", PROGRAM_REFERENCE);

const choiceArgs: Record<string, Argument> = {
  model: option("MODEL", "One of `prose cli model list`"),
  "reasoning-effort": {
    type: "enum",
    options: ["minimal", "low", "medium", "high", "xhigh"],
    description: "How hard the model thinks",
  },
  environment: option("ID", "One of those that `prose cli service status` lists"),
  repo: { ...option("OWNER/NAME[@BRANCH]", "A GitHub repository (repeatable)"), multiple: true },
};

function readRepositories(call: Call, name: string): RunChoices["repositories"] {
  if (!call.has(name)) return undefined;
  return call.readAll(name, repository).map((given) => {
    const [, path, branch] = REPOSITORY.exec(given) ?? [];
    return { url: `https://github.com/${path}`, branch };
  });
}

function readChoices(call: Call): RunChoices {
  return {
    model: call.read("model", model),
    reasoning_effort: call.optional("reasoning-effort"),
    environment: call.read("environment", environment),
    repositories: readRepositories(call, "repo"),
  };
}

/** Rethrows, as the user's fault, what is wrong with the input of that name. */
function refuseInput(name: string, error: unknown): never {
  if (!(error instanceof InputError)) throw error;
  const action = error.fault === "too-large" ? SEND_LESS : NAME_A_FILE;
  throw invocationError(`${name} ${error.message}.`, error.fix ?? action);
}

function readFile(path: string, maxBytes: number = MAX_FILE_BYTES): string {
  try {
    return decodeText(readFileUpTo(path, maxBytes));
  } catch (error) {
    refuseInput(path, error);
  }
}

async function readProgram(call: Call): Promise<Pick<Submission, "content" | "reference">> {
  const [file, from] = [call.optional("file"), call.read("from", reference)];
  if (from && file === undefined) return { reference: from };
  if (from || !file) throw call.reject("Give either FILE or --from.");
  if (/^https?:\/\//i.test(file)) {
    throw invocationError("FILE cannot be a URL.", "Save the program first, and name the file.");
  }
  const content =
    file === "-"
      ? await readStdinUpTo(MAX_FILE_BYTES, call.context.interrupts.stop)
          .then(decodeText)
          .catch((error) => refuseInput("Standard input", error))
      : readFile(file);
  if (content.trim() !== "") return { content };
  throw invocationError("The program is empty.", "Name a file that holds one.");
}

function readInputsFile(path: string): [string, string][] {
  const text = readFile(path, MAX_SUBMISSION_BYTES);
  const json = parseJson(text);
  if (json === undefined)
    throw invocationError(`${path} is not valid JSON at line ${findBadLine(text)}.`, CORRECT_JSON);
  const inputs = z.record(z.string(), z.string()).safeParse(json).data;
  if (inputs) return Object.entries(inputs);
  const action = 'Put quotes around every value, as in {"topic": "tides", "count": "3"}.';
  throw invocationError(`${path} is not a JSON object of strings.`, action);
}

function readInputs(call: Call): Map<string, string> {
  const given = new Map<string, string>();
  for (const pair of call.all("input")) {
    const [, name, value = ""] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) throw call.reject("--input must be NAME=VALUE or NAME=@FILE.");
    if (given.has(name)) throw call.reject(`The input ${name} is given more than once.`);
    const path = expandHome(value.slice(1), homeDirectory(call.context.env));
    given.set(name, value.startsWith("@") ? readFile(path) : value);
  }
  const file = call.optional("inputs-file");
  const inputs = new Map([...(file === undefined ? [] : readInputsFile(file)), ...given]);
  if (inputs.keys().some((name) => name === "" || [...name].length > LONGEST_INPUT_NAME)) {
    throw call.reject(`An input's name must have 1 to ${LONGEST_INPUT_NAME} characters.`);
  }
  return inputs;
}

async function readSubmission(call: Call): Promise<Submission> {
  const choices = readChoices(call);
  const commitTo = readRepositories(call, "commit-output")?.[0];
  if (commitTo && !choices.repositories?.some(({ url }) => url === commitTo.url)) {
    const reason = "--commit-output is not one of the run's repositories.";
    throw invocationError(reason, "Add it with --repo.");
  }
  return {
    ...choices,
    output: commitTo && { type: "commit", repository: commitTo.url, branch: commitTo.branch },
    runtime: call.read("runtime", environment),
    ...(await readProgram(call)),
    inputs: readInputs(call),
  };
}

export const quote: ServiceCommand = {
  description: "Show how much of the wallet a run would hold; needs no key",
  args: choiceArgs,
  async run({ call, client, report }) {
    const choices = readChoices(call);
    const { environments } = await readHealth(client);
    checkOffered("environment", choices.environment, environments?.available);
    const environment = choices.environment ?? environments?.default ?? null;
    const { hold, note } = await readQuote(client, choices);
    const place = environment ? ` in the ${environment} environment` : "";
    return report.succeed({ environment, hold, holdBasis: HOLD_BASIS, note }, [
      `A run${place} holds $${hold.hold_usd}, for at most ${hold.ttl_seconds} s.`,
      HOLD_BASIS,
      ...(note ? [note] : []),
    ]);
  },
};

/** Adds a command that repeats with this session. A plain retry might pay for a second run. */
function offerSafeRepeat(service: ServiceCall, problem: Problem, session: string): Problem {
  const { report } = service;
  const resumeArgv = report.offer(...service.addOptions({ session, detach: true }));
  const repeat = `Run this, which never starts a second run: ${proseCommand(resumeArgv)}`;
  const action = leavesDoubt(problem) ? repeat : `${problem.action} ${repeat}`;
  return amend(problem, { resumeArgv, suggestedArgv: report.offer("cli", "run", "list"), action });
}

async function runSubmit(service: ServiceCall): Promise<number> {
  const { call, client, report } = service;
  const session = call.read("session", uuid) ?? crypto.randomUUID();
  const waitMs = readWaitMs(call);
  const submission = await readSubmission(call);
  const { request, summary } = await prepareSubmission(client, submission, session);
  if (!service.isConfirmed) {
    const hold = (await ifAnswered(readQuote(client, submission)))?.hold;
    const description = "This starts a hosted run, paid from the wallet.";
    const quote = hold && { hold };
    return service.withhold(request, { description, effect: "money", summary, quote });
  }

  const sourceSha256 = submission.content ? sha256(submission.content) : null;
  const earlier = client.journal.bySession(session);
  if (earlier && earlier.sourceSha256 !== sourceSha256) {
    report.note("prose: warning: this session was used for another program, and has only one run.");
  }
  const view = new RunView(report);
  const follower = new Follower(client, {
    session,
    waitMs,
    detach: call.has("detach"),
    onEvent: view.show.bind(view),
    onRunId: (runId) => report.mode === "human" && report.note(`Run ${runId}`),
  });
  try {
    if (earlier?.runId) return view.end(follower.reuse(earlier.runId), follower.position);
    await client.requireCredential();
    client.journal.begin(session, sourceSha256);
    // The session is printed before the request leaves, so that a killed command has logged it.
    report.note(`Session ${session} (repeating with --session never starts a second run)`);
    await stderr.drained();
    return view.end(await follower.submit(request, call.has("session")), follower.position);
  } catch (error) {
    const problem = toProblem(error);
    // If this request was a repeat, an earlier one may have started the run despite this refusal.
    const repeated = earlier !== undefined || follower.requests > 1;
    const unsure = !follower.runId && (leavesDoubt(problem) || repeated);
    const advised = unsure ? offerSafeRepeat(service, problem, session) : problem;
    return view.fail(advised, follower.position);
  }
}

export const submit: ServiceCommand = {
  description: "Start a hosted run, paid from the wallet, and follow it",
  args: {
    file: positional("The program, or - to read stdin", { path: "file", required: false }),
    from: option("[OWNER/]SLUG[@REV]", "Run a saved program instead"),
    input: { ...option("NAME=VALUE", "An input, or NAME=@FILE (repeatable)"), multiple: true },
    "inputs-file": pathOption("file", "Inputs as a JSON object of strings; --input wins"),
    ...choiceArgs,
    runtime: option("ID", "The service's runtime to use"),
    "commit-output": option("OWNER/NAME[@BRANCH]", "Commit the result to this --repo"),
    session: option("UUID", "Name the submission, so that repeating it starts no second run"),
    detach: { type: "boolean", description: "Return once the run has started" },
    wait: waitArg,
    ...confirmationArgs,
  },
  examples: [
    "prose cli run submit hello.prose.md --preview",
    "prose cli run submit report.prose.md --input topic=tides --yes",
  ],
  run: runSubmit,
};
