import type { Kernel } from "../../contract/kernel.ts";
import { getText, type Image, joinPayloads, listPayloads } from "./image.ts";
import type { TerminalSchema } from "./terminal-contract.ts";

/** What a binary keeps of a verified image: plain data, so that a run reads no manifest. */
export interface Embedding {
  kernel: Omit<Kernel, "terminal">;
  terminalSchema: TerminalSchema;
}

export function toEmbedding(image: Image): Embedding {
  const { manifest, files } = image;
  const { schemaId, path } = manifest.terminalEnvelope;
  return {
    kernel: {
      text: joinPayloads(listPayloads(image)),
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
    terminalSchema: { schemaId, text: getText(files, path) },
  };
}
