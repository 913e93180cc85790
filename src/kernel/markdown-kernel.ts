import type { Kernel } from "../contract/kernel.ts";
import { sha256 } from "../platform/digest.ts";

export const IMAGE_FORMAT = "openprose.skill-runtime-image/1";

export interface Payload {
  path: string;
  text: string;
}

/** The digest that identifies an image: each payload's path, length and bytes, in order. */
export function aggregateSha256(payloads: readonly Payload[]): string {
  const framed = payloads.map(({ path, text }) => `${path}\0${Buffer.byteLength(text)}\0${text}\0`);
  return sha256(framed.join(""));
}

/** A lone Markdown file as an image with one payload and no terminal envelope. */
export function markdownKernel(text: string, version: string): Kernel {
  const aggregate = aggregateSha256([{ path: "payload/kernel.md", text }]);
  return {
    text,
    sha256: sha256(text),
    image: { formatVersion: IMAGE_FORMAT, version, sha256: aggregate },
    releaseEligible: false,
    taskSchemaId: "openprose.task-envelope/1",
    placements: ["developer", "system-append"],
    terminal: null,
  };
}
