import { findPinned } from "../../support/pins.ts";
import { version } from "./pins/18.1.16/package.json";

export function realOmp() {
  return findPinned(import.meta.dir, version, ".bin/omp");
}
