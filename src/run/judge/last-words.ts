// What the end of an answer says of the job: that it failed, or that the agent meant to go on.
import * as z from "zod/mini";
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { clip } from "../../platform/clip.ts";
import { parseJson } from "../../platform/parse-json.ts";

/** Only so much of a long answer's end is read. */
const MAX_READ_CHARACTERS = 64 * 1024;
const MAX_REASON_CHARACTERS = 1000;

/** A closing fence or a rule may follow the last line. */
const HAS_WORDS = /[\p{L}\p{N}]/u;
const HTML_TAG = /<\/?(?:b|i|p|em|strong|code|br)\/?>/gi;
/** The line may be a heading, a quote or an item of a list, with any part in bold or as code. */
const OWN_LINE =
  /^[^\p{L}]*(?:final )?(outcome)[\s*_`]*[:：=][^\p{L}\p{N}]*fail(?:ed|ure)?(?![\p{L}\p{N}])(.*)/isu;
/** Models also run it on from their last sentence. */
const AFTER_SENTENCE = /(?<=[.!?。]\s{1,3})[*_]{0,2}OUTCOME\b.*/s;
/** Unless it is in capitals, the line may be prose, as in "Outcome: failed tests now pass". */
const OPENS_REASON = /^[\s*_`]*($|[^\p{L}\p{N}\s*_`]|(because|due|to|since)\b)/iu;
/** As in "`OUTCOME: failed` is not needed": the words are quoted, and the sentence goes on. */
const QUOTED = /^[`"“][^`"”]*[`"”] (?!because)\p{Ll}/u;
const LEAD = /^[*_`]*\s*[:,.\p{Pd}]{0,2}[*_]*\s*/u;

/** The last line of the answer, if it is `OUTCOME: failed - REASON`, gives this error. */
export function findReportedFailure(answer: string): Problem | undefined {
  const lines = answer
    .slice(-MAX_READ_CHARACTERS)
    .replace(HTML_TAG, "")
    .split(/[\r\n]/);
  const line = lines.findLast((one) => HAS_WORDS.test(one))?.trim() ?? "";
  const [, name, rest = ""] =
    OWN_LINE.exec(line) ?? OWN_LINE.exec(AFTER_SENTENCE.exec(line)?.[0] ?? "") ?? [];
  if (!name || QUOTED.test(line) || (name !== "OUTCOME" && !OPENS_REASON.test(rest)))
    return undefined;
  const words = clip(rest.replace(LEAD, ""), MAX_REASON_CHARACTERS);
  const reason = dropClosingMarks(words) || "The agent gave no reason for its failure.";
  return problem("AGENT_REPORTED_FAILURE", { reason });
}

/** The marks that close a line in bold or as code, and that open nothing in the reason. */
function dropClosingMarks(words: string): string {
  const bare = words.replace(/[*_]+$/, "");
  return (bare.split("`").length % 2 === 0 ? bare.replace(/`$/, "") : bare).trim();
}

/** How the families of models begin a call, when their server fails to take it out of the text. */
const CALL_MARKUP =
  /<(?:\w+:)?(?:tool_calls?|function_calls?|tool_use|tools?)>\s*(?:[[{]|<(?:\w+:)?(?:function|invoke|name|tool)|\w+\s*<arg)|<function=[\w.-]+>|\[TOOL_CALLS\]\s*[[\w]|<[|｜](?:tool.calls?|python_tag)|<\|channel\|>\w+ to=/i;
const CODE = /^ *```.*?^ *```|`[^`\n]*`/gms;
const FENCED = /^```\w*\n(.*)```$/s;

function isBareCall(text: string): boolean {
  const input = z.looseObject({});
  const call = z.union([
    z.strictObject({ name: z.string(), arguments: input }),
    z.strictObject({ name: z.string(), parameters: input, type: z.optional(z.string()) }),
  ]);
  return call.safeParse([parseJson(text)].flat()[0]).success;
}

/** Whether the answer is a tool call that no harness saw. One that it quotes as code is none. */
export function isToolCallAsText(answer: string, wantsJson: boolean): boolean {
  const text = answer.slice(-MAX_READ_CHARACTERS).trim();
  // The JSON that a schema asks for may hold anything.
  if (wantsJson && parseJson(text) !== undefined) return false;
  const fenced = FENCED.exec(text)?.[1];
  if (CALL_MARKUP.test(fenced ?? text.replace(CODE, "")) || text.startsWith("```tool_code"))
    return true;
  return !wantsJson && /"name"/.test(text) && isBareCall(fenced ?? text);
}
