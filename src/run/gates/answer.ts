// Finds the JSON in an answer, and holds it to `--answer-schema`.
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { clip } from "../../platform/clip.ts";
import type { Validator, Violation } from "../../platform/json-schema.ts";
import { compileJsonSchema } from "../../platform/json-schema.ts";
import { cutNesting, MAX_JSON_DEPTH, parseJson } from "../../platform/parse-json.ts";
import { withoutEnvelope } from "../record/envelope-line.ts";
import type { Run } from "../run.ts";

/** JSON has no line that starts with a backtick, so such a line ends the block. */
const FENCE = /^[ \t]*(?:`{3,}|~{3,}).*/m;
const ONE_LINE_FENCE = /^```(?:json)?(.*)```$/is;
const MAX_FAULT_CHARACTERS = 500;

/** The whole answer, or else its last fenced block of JSON. If that is broken, no earlier one counts. */
function findJson(answer: string): unknown {
  const text = answer.trim();
  const blocks = text.split(FENCE).filter((_, index) => index % 2 === 1);
  const isMeant = (block: string): boolean =>
    /^\s*[[{]/.test(block) || parseJson(block) !== undefined;
  const whole = parseJson(text);
  return whole === undefined
    ? parseJson(blocks.findLast(isMeant) ?? ONE_LINE_FENCE.exec(text)?.[1] ?? "")
    : whole;
}

function describeViolation({ path, message }: Violation): string {
  const place = path.length > 0 ? `at /${path.join("/")}, ` : "";
  return `does not fit the schema: ${clip(place + message, MAX_FAULT_CHARACTERS)}`;
}

export function checkAnswer(
  answer: string,
  validate: Validator,
): { json?: unknown; failure?: Problem } {
  const fail = (fault: string): { failure: Problem } => ({
    failure: problem("ANSWER_INVALID", { reason: `The final answer ${fault}.` }),
  });
  const json = findJson(answer);
  if (json === undefined) return fail("is not valid JSON, whole or in its last code fence");
  if (cutNesting(json)) return fail(`is nested deeper than ${MAX_JSON_DEPTH} levels`);
  const violation = validate(json);
  return violation ? fail(describeViolation(violation)) : { json };
}

export async function checkFinalAnswer({
  plan,
  recorder,
}: Run): Promise<{ json?: unknown; failure?: Problem }> {
  const schema = plan.attachments.answerSchema?.text;
  if (!schema) return {};
  const { answer, terminal } = recorder.state;
  // What the agent said along the way is no answer.
  const final = terminal?.isAnswered ? withoutEnvelope(answer, plan.contract) : "";
  return checkAnswer(final, compileJsonSchema(schema, { verified: true }));
}
