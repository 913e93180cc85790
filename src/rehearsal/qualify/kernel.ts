// The kernel of a rehearsal, and whether it reached the model.
import type { Placement } from "../../contract/kernel.ts";
import type { Harness } from "../../harness/harness.ts";
import { toMarkdownKernel } from "../../kernel/markdown-kernel.ts";
import type { ModelRequest } from "../script.ts";

const HEADING = "# Rehearsal kernel";

/** What argv, TOML, JSON and templates are most likely to change. */
const WORDS = `${HEADING}

"quoted" 'single' \\back\\slash\ttab $HOME $& \`tick\` {{braces}} <tag> & -> é 漢 🙂

    An indented line.`;

/** What a Markdown formatter would change. */
const SPACING = "\n\n\n\nA line break  \n| a   | table |\n";

export const KERNEL = toMarkdownKernel(WORDS + SPACING, "kernel-rehearsal");

const ROLES = ["system", "developer", "user"] as const;

type Role = (typeof ROLES)[number];

const ROLE_OF: Record<Placement, Role> = { "system-append": "system", developer: "developer" };

function removeSpaces(text: string): string {
  return text.replace(/\s/g, "");
}

function holdsKernel(text: string, { respacesKernel }: Harness): boolean {
  if (!respacesKernel) return text.includes(KERNEL.text);
  return text.includes(WORDS) && removeSpaces(text).includes(removeSpaces(KERNEL.text));
}

export function describeKernelCheck({ placement, respacesKernel }: Harness): string {
  const state = respacesKernel ? "unchanged but for its spacing" : "unchanged";
  return `The kernel arrives ${state}, in the ${ROLE_OF[placement]} role`;
}

export function findKernelFault(
  requests: readonly ModelRequest[],
  harness: Harness,
): string | undefined {
  const role = ROLE_OF[harness.placement];
  const carries = (request: ModelRequest, as: Role): boolean =>
    request[as].some((text) => holdsKernel(text, harness));
  if (requests.some((request) => carries(request, role))) {
    // A side request, such as for a title, needs no kernel. One with a tool result does.
    const lost = requests.some((later) => later.toolResults.length > 0 && !carries(later, role));
    return lost ? "The kernel was gone after the first tool call." : undefined;
  }
  const other = ROLES.find((as) => requests.some((request) => carries(request, as)));
  if (other) return `The kernel arrived in the ${other} role.`;
  const changed = requests.some(({ raw }) => raw.includes(HEADING));
  return changed ? "The kernel arrived changed." : "The kernel never reached the model.";
}
