// An image as one file. An image has exactly one bundle, so comparing bytes verifies one.
import { sha256 } from "../../platform/digest.ts";
import { type Image, textOf } from "./image.ts";
import { declaredPaths, MANIFEST_PATH } from "./manifest.ts";

const MAGIC = Buffer.from("OPENPROSE-IMAGE-BUNDLE\x00\x01");

function bigEndian(value: number, width: 4 | 8): Buffer {
  const bytes = Buffer.alloc(width);
  bytes.writeUInt32BE(value, width - 4);
  return bytes;
}

function withLength(text: string, width: 4 | 8): Buffer[] {
  return [bigEndian(Buffer.byteLength(text), width), Buffer.from(text)];
}

export function bundleOf({ manifest, files }: Image): Buffer {
  const paths = declaredPaths(manifest);
  return Buffer.concat([
    MAGIC,
    ...withLength(textOf(files, MANIFEST_PATH), 4),
    bigEndian(paths.length, 4),
    ...paths.flatMap((path) => [...withLength(path, 4), ...withLength(textOf(files, path), 8)]),
  ]);
}

/** The content of a bundle's checksum file. */
export function checksumOf(bundle: Uint8Array): string {
  return `${sha256(bundle)}\n`;
}
