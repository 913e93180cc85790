import { findPinned } from "../../support/pins.ts";
import { Scratch } from "../../support/scratch.ts";
import { version } from "./pins/1.19.5/package.json";

/** The binary that the install script of `opencode-ai` would put on PATH. */
export function realOpenCode() {
  const path = `opencode-${process.platform}-${process.arch}/bin/opencode`;
  return findPinned(import.meta.dir, version, path);
}

export const install = () => new Scratch({ opencode: realOpenCode() });
