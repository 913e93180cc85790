// Composes the text that a harness gives its model: the kernel, and what we add after it.
import type { Attachments, Skill } from "../contract/attachments.ts";
import type { Kernel } from "../contract/kernel.ts";
import { hasFixedImage } from "./choose-kernel.ts";

export const HOW_TO_FAIL =
  "If you could not do the job, or if the job's own result is a failure, such as a failed test, end your last message with this line, giving your reason in place of REASON:\nOUTCOME: failed - REASON\nOtherwise write no such line.";

export const HOW_TO_ANSWER =
  "When the job is done, end with one JSON value that fits the JSON Schema in finalAnswer, and nothing else.";

/** Each place ends its line, so that no punctuation can be taken for a part of it. */
function describeLibrary({ library, releaseAddress }: Kernel): string[] {
  const lines: string[] = [];
  if (library) {
    lines.push(
      `The text above is the entry to a library of files. Its relative paths and links start in this directory: ${library.directory}`,
    );
  }
  if (releaseAddress) {
    const subject = library ? "That directory is a copy of" : "The links above are relative to";
    lines.push(`${subject} the release at this address: ${releaseAddress}`);
  }
  return lines;
}

function describeSkills(skills: readonly Skill[]): string {
  if (skills.length === 0) return "";
  const entries = skills.map(
    ({ name, description, library }) =>
      `- ${name}: ${description}\n  File: ${library.directory}/SKILL.md`,
  );
  const lead =
    "# Skills\n\nWhen one of these fits the task, read its file and follow it. Its relative paths start in its directory.";
  return `${lead}\n\n${entries.join("\n")}`;
}

/** What the model is told: the entry as it is, where the rest of the kernel lies, how to end, and what is attached. */
export function composeInstructions(
  kernel: Kernel,
  { instructions, skills, answerSchema }: Attachments,
  isPlanning: boolean,
): string {
  // An image says itself how an answer ends, and a plan is no job that could fail.
  const ending = answerSchema ? HOW_TO_ANSWER : !isPlanning && HOW_TO_FAIL;
  const parts = [
    describeLibrary(kernel).join("\n"),
    !hasFixedImage && ending,
    ...instructions.map(({ name, text }) => `# Instructions from ${name}\n\n${text}`),
    describeSkills(skills),
  ].filter(Boolean);
  return parts.length === 0 ? kernel.text : `${kernel.text}\n\n${parts.join("\n\n")}\n`;
}
