// An image in memory, and the check that its files are what its manifest says.

import { aggregateSha256, type Payload } from "../../src/kernel/markdown-kernel.ts";
import { compileTerminalSchema } from "../../src/kernel/terminal-contract.ts";
import { sha256 } from "../../src/platform/digest.ts";
import { FIXED, imageError, MANIFEST_PATH, type Manifest } from "./manifest.ts";

/** Text by path. */
export type ImageFiles = ReadonlyMap<string, string>;

export interface Image {
  manifest: Manifest;
  /** The manifest's own text, and then the declared files in the order of a bundle. */
  files: ImageFiles;
}

type Digests = Pick<Manifest, "payload" | "modelVisibleBytes" | "aggregateSha256">;

export function getText(files: ImageFiles, path: string): string {
  const text = files.get(path);
  if (text === undefined) throw imageError(`${path} is missing.`);
  return text;
}

export function listPayloads({ manifest, files }: Image): Payload[] {
  return manifest.payload.map(({ path }) => ({ path, text: getText(files, path) }));
}

/** All that the model sees of an image. */
export function joinPayloads(payloads: readonly Payload[]): string {
  return payloads.map(({ text }) => text).join("");
}

function measure(text: string): { byteLength: number; sha256: string } {
  return { byteLength: Buffer.byteLength(text), sha256: sha256(text) };
}

export function digestPayloads(payloads: readonly Payload[]): Digests {
  const { mediaType, serialization, algorithm } = FIXED;
  return {
    payload: payloads.map(({ path, text }) => ({ path, mediaType, ...measure(text) })),
    modelVisibleBytes: { serialization, ...measure(joinPayloads(payloads)) },
    aggregateSha256: { algorithm, sha256: aggregateSha256(payloads) },
  };
}

/** The manifest with the lengths and digests that the files really have. */
export function sealManifest(image: Image): Manifest {
  const { manifest, files } = image;
  const seal = <Entry extends { path: string }>(entry: Entry): Entry => ({
    ...entry,
    sha256: sha256(getText(files, entry.path)),
  });
  return {
    ...manifest,
    ...digestPayloads(listPayloads(image)),
    taskEnvelope: seal(manifest.taskEnvelope),
    oneFieldFraming: seal(manifest.oneFieldFraming),
    terminalEnvelope: seal(manifest.terminalEnvelope),
  };
}

function listClaims(manifest: Manifest): Map<string, object> {
  const { payload, taskEnvelope, oneFieldFraming, terminalEnvelope } = manifest;
  const entries = [...payload, taskEnvelope, oneFieldFraming, terminalEnvelope];
  return new Map<string, object>(entries.map((entry) => [entry.path, entry]))
    .set("modelVisibleBytes", manifest.modelVisibleBytes)
    .set("aggregateSha256", manifest.aggregateSha256);
}

export function verifyImage(image: Image): Image {
  const actual = listClaims(sealManifest(image));
  for (const [subject, claim] of listClaims(image.manifest)) {
    if (Bun.deepEquals(claim, actual.get(subject))) continue;
    throw imageError(`${subject} does not have the length and digest in ${MANIFEST_PATH}.`);
  }
  if (joinPayloads(listPayloads(image)).trim() === "") throw imageError("The payloads are empty.");
  compileTerminalSchema(getText(image.files, image.manifest.terminalEnvelope.path));
  return image;
}
