import { agentsSdk } from "./agents-sdk/index.ts";
import { claude, claudeSdk } from "./claude/index.ts";
import { codex, codexSdk } from "./codex/index.ts";
import { gemini } from "./gemini/index.ts";
import type { Harness } from "./harness.ts";
import { omp } from "./omp/index.ts";
import { opencode } from "./opencode/index.ts";
import { prime } from "./prime/index.ts";

export const harnesses: readonly Harness[] = [
  claude,
  claudeSdk,
  codex,
  codexSdk,
  prime,
  omp,
  agentsSdk,
  opencode,
  gemini,
  // An import would leave the mock's strings in a build for machine code.
  ...(OPENPROSE_TEST_SEAMS ? [require("./mock/index.ts").mock] : []),
];
