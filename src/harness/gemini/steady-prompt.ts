// Gemini's prompt names its stand-in for HOME, which is new in each run, so no provider's cache could
// serve it. This part of our preload writes the variable instead, which commands understand.

export const STEADY_PROMPT_SOURCE = `
const HOME = process.env.GEMINI_CLI_HOME;
const VARIABLE = "$GEMINI_CLI_HOME";

function hideHome({ systemInstruction, contents }) {
  for (const part of systemInstruction?.parts ?? []) part.text = part.text.replaceAll(HOME, VARIABLE);
  // A resumed conversation may name the directory of an earlier run.
  const first = contents[0]?.parts[0];
  if (first?.text?.startsWith("<session_context>"))
    first.text = first.text.replace(/(?<=temporary directory is: ).*(?=\\/\\.gemini\\/tmp\\/)/, VARIABLE);
}

/** The file tools know no variables, so a call's path gets the directory back. */
function expandHome(reply) {
  if (!reply.ok || !reply.body) return reply;
  const expand = (text) => text.replace(/(_path":\\s*")\\$GEMINI_CLI_HOME\\b/g, (_, key) => key + JSON.stringify(HOME).slice(1, -1));
  let rest = "";
  const lines = new TransformStream({
    transform(chunk, stream) {
      const end = chunk.lastIndexOf("\\n") + 1;
      if (end > 0) stream.enqueue(expand(rest + chunk.slice(0, end)));
      rest = (end > 0 ? "" : rest) + chunk.slice(end);
    },
    flush: (stream) => stream.enqueue(expand(rest)),
  });
  return new Response(reply.body.pipeThrough(new TextDecoderStream()).pipeThrough(lines).pipeThrough(new TextEncoderStream()), reply);
}
`;
