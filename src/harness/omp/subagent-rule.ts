// OMP hands its subagents no appended prompt, but it does hand them its rules.
import { join } from "node:path";
import type { Launch } from "../adapter.ts";

/** The main agent is left out, since it has the instructions appended. */
const FRONT_MATTER = '---\nalwaysApply: true\nagents: ["!main"]\n---\n';

/** OMP deletes a rule's HTML comments in one pass, so an empty one inside each opener saves them. */
function shieldComments(text: string): string {
  return text.replaceAll("<!--", "<<!---->!--");
}

/** An extension package at `root` with no code, whose one rule is the instructions. */
export function planSubagentRule(
  instructions: string,
  root: string,
): Pick<Launch, "args" | "directories" | "files"> {
  const rules = join(root, "rules");
  return {
    args: ["--extension", root],
    directories: [root, rules],
    files: { [join(rules, "kernel.md")]: FRONT_MATTER + shieldComments(instructions) },
  };
}
