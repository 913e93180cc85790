import { closeSync, constants, openSync, readSync } from "node:fs";
import { callOn } from "../../platform/file-names.ts";
import type { Pace } from "./pace.ts";

const READ_BYTES = 256 * 1024;

/** Looks for one text in any number of files, with one buffer. */
export function createTextSearch(text: string, pace: Pace): (path: string) => Promise<boolean> {
  const wanted = Buffer.from(text);
  const buffer = Buffer.allocUnsafe(wanted.length + READ_BYTES);
  return async (path) => {
    // Something outside the run may have put a FIFO in the file's place.
    const descriptor = callOn(path, (at) =>
      openSync(at, constants.O_RDONLY | constants.O_NONBLOCK),
    );
    try {
      for (let carried = 0; ; await pace()) {
        const end = carried + readSync(descriptor, buffer, carried, READ_BYTES, null);
        if (end === carried) return false;
        if (buffer.subarray(0, end).includes(wanted)) return true;
        carried = buffer.copy(buffer, 0, Math.max(0, end - wanted.length), end);
      }
    } finally {
      closeSync(descriptor);
    }
  };
}
