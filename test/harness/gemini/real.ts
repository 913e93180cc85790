import { findPinned } from "../../support/pins.ts";
import { Scratch } from "../../support/scratch.ts";
import { version } from "./pins/0.72.0/package.json";

export function realGemini() {
  return findPinned(import.meta.dir, version, ".bin/gemini");
}

export const install = () => new Scratch({ gemini: realGemini() });
