// Reduces a verified image to the data that is compiled into a binary.
import type { Embedding } from "../../src/kernel/embedded-image.ts";
import { getText, type Image, joinPayloads, listPayloads } from "./image.ts";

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
