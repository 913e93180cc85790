// What Codex says only on stderr.

/** Printed on every run, about things that we chose and the user cannot act on. */
const NOISE = [
  /^WARNING: proceeding, even though we could not \w+ PATH/,
  /^WARNING: This thread is configured to ask a human for approval/,
  /^- To (review requests yourself|change the thread's saved reviewer|disable approval prompts)/,
];

const TOOL_ERROR = /tools::router: error=(.*)/;
const REFUSALS: readonly [tool: string, pattern: RegExp][] = [
  ["file_change", /^(patch rejected|approval request failed)/],
  ["command_execution", /reject command|Rejected\(/],
];

export function isNoise(line: string): boolean {
  return NOISE.some((pattern) => pattern.test(line));
}

/** A call that needed an approval, which nobody was there to give. */
export function findRefusal(line: string): { tool: string; words: string } | undefined {
  const words = TOOL_ERROR.exec(line)?.[1] ?? "";
  const tool = REFUSALS.find(([, pattern]) => pattern.test(words))?.[0];
  return tool ? { tool, words } : undefined;
}
