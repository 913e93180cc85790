// OMP saves an image in its store, and only a reference in the conversation. A private store goes
// with its run, and OMP would then send the bare reference, which the provider refuses.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Launch } from "../adapter.ts";

const SAVED_IMAGE = /\{"type":"image"[^{}]*"blob:sha256:([0-9a-f]{64})"[^{}]*\}/g;
const NOTE = JSON.stringify({
  type: "text",
  text: "[An image of an earlier run, which was not kept.]",
});

export function dropLostImages(
  file: string | undefined,
  store: string | undefined,
): Launch["files"] {
  if (!file || !store) return {};
  const mend = (image: string, digest: string): string =>
    existsSync(join(store, "blobs", digest)) ? image : NOTE;
  return { [file]: readFileSync(file, "utf8").replace(SAVED_IMAGE, mend) };
}
