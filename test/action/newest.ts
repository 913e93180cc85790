// What the stand-in for npm offers: the real Claude Code and Codex, each under its pin's version.
import { dependencies as claudePin } from "../harness/claude/pins/2.1.358/package.json";
import { realClaude } from "../harness/claude/real.ts";
import { dependencies as codexPin } from "../harness/codex/pins/0.177.4/package.json";
import { realCodex } from "../harness/codex/real.ts";
import { toSpec } from "./stand-ins.ts";

export const NEWEST = {
  [toSpec(claudePin)]: { claude: realClaude() },
  [toSpec(codexPin)]: { codex: realCodex() },
};
