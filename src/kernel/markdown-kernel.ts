// Makes a kernel of a Markdown text, with the digests that an image of it would have, and holds it to its pin.
import { RunnerError } from "../contract/errors.ts";
import type { Kernel } from "../contract/kernel.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { decodeText, InputError } from "../platform/bounded-input.ts";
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

/** The text of a user's kernel file. A Windows checkout of a kernel is the same kernel. */
export function decodeKernel(bytes: Uint8Array): string {
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  if (text.trim() === "") throw new InputError("not-text", "is empty");
  return text;
}

/** A lone Markdown file as an image with one payload and no terminal envelope. */
export function toMarkdownKernel(text: string, version: string): Kernel {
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

export function readPin(settings: Settings): string | undefined {
  return settings.get(general.kernelSha256)?.toLowerCase();
}

/** Throws if `--kernel-sha256` is given, and is neither a digest of the kernel nor its library's. */
export function checkPin(settings: Settings, digests: readonly string[], library?: string): void {
  const pin = readPin(settings);
  if (pin === undefined || pin === library || digests.includes(pin)) return;
  const ofLibrary = library ? ` and its library's is ${library}` : "";
  throw new RunnerError("IMAGE_INVALID", {
    reason: `The kernel's digest is ${digests[0]}${ofLibrary}, not the pinned ${pin}.`,
    source: settings.source(general.kernelSha256).location,
    action: "Review the kernel and update the pin, or pass the pinned copy with --kernel.",
  });
}
