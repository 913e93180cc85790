import { findPinned } from "../../support/pins.ts";
import { version } from "./pins/19.9.4/package.json";

export function realOmp() {
  return findPinned(import.meta.dir, version, ".bin/omp");
}
