// An image as one file. An image has exactly one bundle, so comparing bytes verifies one.
import { sha256 } from "../../src/platform/digest.ts";
import { getText, type Image } from "./image.ts";
import { listDeclaredPaths, MANIFEST_PATH } from "./manifest.ts";

const MAGIC = Buffer.from("OPENPROSE-IMAGE-BUNDLE\x00\x01");

function encodeBigEndian(value: number, width: 4 | 8): Buffer {
  const bytes = Buffer.alloc(width);
  bytes.writeUInt32BE(value, width - 4);
  return bytes;
}

function prefixLength(text: string, width: 4 | 8): Buffer[] {
  return [encodeBigEndian(Buffer.byteLength(text), width), Buffer.from(text)];
}

export function encodeBundle({ manifest, files }: Image): Buffer {
  const paths = listDeclaredPaths(manifest);
  return Buffer.concat([
    MAGIC,
    ...prefixLength(getText(files, MANIFEST_PATH), 4),
    encodeBigEndian(paths.length, 4),
    ...paths.flatMap((path) => [
      ...prefixLength(path, 4),
      ...prefixLength(getText(files, path), 8),
    ]),
  ]);
}

/** The content of a bundle's checksum file. */
export function formatChecksum(bundle: Uint8Array): string {
  return `${sha256(bundle)}\n`;
}
