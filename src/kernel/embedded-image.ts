// The image in a binary. build/compile.ts replaces this module with the image that it verified,
// so only code that runs from source sees the placeholder below.
import type { Kernel } from "../contract/kernel.ts";
import { toMarkdownKernel } from "./markdown-kernel.ts";
import type { TerminalSchema } from "./terminal-contract.ts";

/** What a binary keeps of an image: plain data, so that a run reads no manifest. */
export interface Embedding {
  kernel: Omit<Kernel, "terminal">;
  terminalSchema: TerminalSchema;
}

export default {
  kernel: toMarkdownKernel("# No image\n", "source"),
  terminalSchema: { schemaId: "none", text: "false" },
} satisfies Embedding;
