// One request of Chat Completions, read as Prime 0.8.0 was seen to read it.
import { parseJson } from "../../../../src/platform/parse-json.ts";

export interface Completion {
  message: {
    content: string | null;
    tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  };
  used?: { prompt_tokens: number; completion_tokens: number };
  stopReason: string;
  errorMessage?: string;
}

const STOP_REASONS = { stop: "stop", length: "length", tool_calls: "toolUse" };

function fail(errorMessage: string): Completion {
  return { message: { content: null }, stopReason: "error", errorMessage };
}

/** A stream that closes with no finish reason counts as whole. */
function readStream(body: string): Completion {
  const completion: Completion = { message: { content: null }, stopReason: "stop" };
  for (const [, data] of body.matchAll(/^data: (\{.*)/gm)) {
    const { error, usage, choices } = JSON.parse(data);
    if (error) return fail(error.message);
    const [{ delta, finish_reason: reason }] = choices;
    if (reason && !STOP_REASONS[reason]) return fail(`Provider finish_reason: ${reason}`);
    Object.assign(completion.message, delta);
    completion.used ??= usage;
    completion.stopReason = STOP_REASONS[reason ?? "stop"];
  }
  return completion;
}

export async function complete(url: string, key: string | undefined, request: object) {
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify({ ...request, stream: true }),
  }).catch(() => undefined);
  if (!response) return fail("Connection error.");
  const body = await response.text().catch(() => undefined);
  if (body === undefined) return fail("terminated");
  if (response.ok) return readStream(body);
  return fail(`${response.status} ${parseJson(body)?.error.message ?? body}`);
}

/** One request of Messages or Responses. It takes any text for an answer, however the reply ends. */
export async function readText(url: string, key: string, model: string): Promise<Completion> {
  const input = [{ role: "user", content: "task" }];
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify({ model, messages: input, input, tools: [], stream: true }),
  });
  const content = /"(?:text|delta)":"([^"]+)"/.exec(await response.text())?.[1];
  const used = { prompt_tokens: 1, completion_tokens: 1 };
  return { message: { content }, used, stopReason: "stop" };
}
