// Verifies an image directory against its manifest, and against a bundle or checksum if given.
import { readFileSync } from "node:fs";
import { messageOf } from "../../src/contract/errors.ts";
import { encodeBundle, formatChecksum } from "./bundle.ts";
import { readImage } from "./directory.ts";
import type { Image } from "./image.ts";

/** Files that vouch for an image directory. */
export interface Evidence {
  bundle?: string;
  checksum?: string;
}

/** The image in a directory, once it agrees with its manifest and with the evidence. */
export function readCheckedImage(directory: string, { bundle, checksum }: Evidence = {}): Image {
  try {
    const image = readImage(directory);
    const bytes = encodeBundle(image);
    if (bundle !== undefined && !bytes.equals(readFileSync(bundle))) {
      throw new Error(`${bundle} is not its bundle.`);
    }
    const expected = formatChecksum(bytes).trim();
    if (checksum !== undefined && readFileSync(checksum, "utf8").trim() !== expected) {
      throw new Error(`${checksum} does not hold the digest of its bundle, ${expected}.`);
    }
    return image;
  } catch (cause) {
    throw new Error(`The image in ${directory} is refused. ${messageOf(cause)}`, { cause });
  }
}
