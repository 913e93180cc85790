// From what the user asked for to the one request that starts a run, with every check that is free.
import { RunnerError } from "../contract/errors.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import { sha256 } from "../platform/digest.ts";
import { checkModel, checkOffered, readHealth, readModels } from "./catalog.ts";
import { type Client, ifAnswered } from "./client.ts";
import { checkParameters } from "./program-parameters.ts";
import { MIB, type ServiceRequest } from "./request.ts";
import { pinProgram } from "./saved-program.ts";
import type { Repository, RunChoices } from "./wallet.ts";

export const MAX_SUBMISSION_BYTES = 8 * MIB;

export interface Submission extends RunChoices {
  program: { text: string } | { reference: string };
  inputs: ReadonlyMap<string, string>;
  runtime?: string;
  commitTo?: Repository;
}

export interface PreparedSubmission {
  request: ServiceRequest;
  sourceSha256: string | null;
  /** What a preview shows of the body. It leaves out the program and the inputs' values. */
  summary: object;
}

async function checkChoices(client: Client, submission: Submission): Promise<void> {
  const { model, environment, runtime } = submission;
  const models = model && (await ifAnswered(readModels(client)));
  if (models) checkModel(model, models);
  const health = environment || runtime ? await ifAnswered(readHealth(client)) : undefined;
  checkOffered("environment", environment, health?.environments?.available);
  checkOffered("runtime", runtime, health?.runtimes?.available);
}

function buildSubmitRequest(
  submission: Submission,
  session: string,
  program: object,
): ServiceRequest {
  const { model, reasoningEffort, environment, runtime, inputs, commitTo } = submission;
  const repositories = submission.repositories.length > 0 ? submission.repositories : undefined;
  const body = canonicalJson({
    ...program,
    inputs: inputs.size > 0 ? Object.fromEntries(inputs) : undefined,
    model,
    reasoning_effort: reasoningEffort,
    repositories,
    output: commitTo && { type: "commit", repository: commitTo.url, branch: commitTo.branch },
  });
  if (Buffer.byteLength(body) > MAX_SUBMISSION_BYTES) {
    throw new RunnerError("INVOCATION_INVALID", {
      reason: `The program and its inputs are larger than ${MAX_SUBMISSION_BYTES} bytes together.`,
      action: "Send less, or put the data in a repository and name it with --repo.",
    });
  }
  const query = {
    live: 1,
    session,
    environment,
    runtime,
    repositories: repositories && canonicalJson(repositories),
    output_repository: commitTo?.url,
  };
  const headers = { "X-Session-Id": session };
  return { kind: "stream", method: "POST", path: ["run"], query, headers, body };
}

export async function prepareSubmission(
  client: Client,
  submission: Submission,
  session: string,
): Promise<PreparedSubmission> {
  const { program, inputs, model, reasoningEffort } = submission;
  const content = "text" in program ? program.text : undefined;
  if (content) checkParameters(content, inputs);
  const programRef =
    "reference" in program ? await pinProgram(client, program.reference) : undefined;
  const request = buildSubmitRequest(submission, session, { content, program_ref: programRef });
  await checkChoices(client, submission);
  const inputKeys = inputs.size > 0 ? [...inputs.keys()].sort() : undefined;
  return {
    request,
    sourceSha256: content ? sha256(content) : null,
    summary: { model, reasoning_effort: reasoningEffort, programRef, inputKeys },
  };
}
