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

/** The file tools know no variables, so a call's path in a reply gets the directory back. */
function expandHome(events) {
  return events.replace(/(_path":\\s*")\\$GEMINI_CLI_HOME\\b/g, (_, key) => key + JSON.stringify(HOME).slice(1, -1));
}
`;
