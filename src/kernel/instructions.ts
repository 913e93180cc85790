import type { Kernel } from "../contract/kernel.ts";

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

/** What the model is told: the entry as it is, and then where the rest of the kernel lies. */
export function composeInstructions(kernel: Kernel): string {
  const lines = describeLibrary(kernel);
  return lines.length === 0 ? kernel.text : `${kernel.text}\n\n${lines.join("\n")}\n`;
}
