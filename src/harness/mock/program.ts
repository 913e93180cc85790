export const MOCK_ARGUMENT = "--mock-harness";

const ENVELOPE = {
  schema: "openprose.sentinel-terminal-envelope/1",
  semanticStatus: "not-applicable",
  marker: "OPENPROSE_SENTINEL_TERMINAL_V1",
};

/** What the mock's own process prints. */
export function answerAsMock(args: readonly string[]): string {
  if (args[0] === "--version") return "prose-mock 1.0.0";
  return JSON.stringify({ answer: `The mock harness ran.\n${JSON.stringify(ENVELOPE)}` });
}
