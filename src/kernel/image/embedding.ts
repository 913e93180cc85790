import type { Kernel } from "../../contract/kernel.ts";
import { type Image, payloadsOf, textOf, visibleText } from "./image.ts";
import type { TerminalSchema } from "./terminal-contract.ts";

/** What a binary keeps of a verified image: plain data, so that a run reads no manifest. */
export interface Embedding {
  kernel: Omit<Kernel, "terminal">;
  terminalSchema: TerminalSchema;
}

export function embeddingOf(image: Image): Embedding {
  const { manifest, files } = image;
  const { schemaId, path } = manifest.terminalEnvelope;
  return {
    kernel: {
      text: visibleText(payloadsOf(image)),
      sha256: manifest.modelVisibleBytes.sha256,
      image: {
        formatVersion: manifest.imageFormatVersion,
        version: manifest.imageVersion,
        sha256: manifest.aggregateSha256.sha256,
      },
      releaseEligible: manifest.releaseEligible,
      taskSchemaId: manifest.taskEnvelope.schemaId,
      placements: manifest.instructionPlacements
        .filter(({ strictness }) => strictness === "strict")
        .map(({ id }) => id),
    },
    terminalSchema: { schemaId, text: textOf(files, path) },
  };
}
