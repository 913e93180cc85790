// A file's name is bytes, and need not be UTF-8. In our strings, each high byte of such a name is
// a NUL, which no name holds, and two hex digits. So every name can be joined, compared and opened.
import { closeSync, constants, openSync, readdirSync } from "node:fs";
import { clip } from "./clip.ts";

const HIGH_BYTES = /[\x80-\xff]/g;
const ESCAPED_BYTE = /\0(..)/;
/** Linux takes a path of 4,095 bytes. This leaves room for a descriptor's own path before it. */
const LONGEST_STEP_BYTES = 4000;
const SHOWN_END_CHARACTERS = 400;

function decodeName(bytes: string): string {
  const text = Buffer.from(bytes, "latin1").toString();
  if (Buffer.from(text).toString("latin1") === bytes) return text;
  return bytes.replace(HIGH_BYTES, (byte) => `\0${byte.charCodeAt(0).toString(16)}`);
}

/** Takes a path that a system call gave as "latin1", one character to a byte. */
export function decodePath(bytes: string): string {
  return bytes.search(HIGH_BYTES) === -1 ? bytes : bytes.replace(/[^/]+/g, decodeName);
}

/** The form in which a system call takes the path. */
export function encodePath(path: string): string | Buffer {
  if (!path.includes("\0")) return path;
  const encode = (part: string, index: number): Buffer =>
    Buffer.from(part, index % 2 ? "hex" : "utf8");
  return Buffer.concat(path.split(ESCAPED_BYTE).map(encode));
}

/** The path for a message, with `\xNN` for each byte that is not text. A long one loses its middle. */
export function showPath(path: string): string {
  const shown = path.replaceAll("\0", "\\x");
  if (shown.length <= 2 * SHOWN_END_CHARACTERS) return shown;
  return `${clip(shown, SHOWN_END_CHARACTERS)}${shown.slice(-SHOWN_END_CHARACTERS).toWellFormed()}`;
}

/**
 * The same form for a path of any length, until it is disposed of. One that is too long for a
 * system call is reached through open directories, which only Linux's /proc can name.
 */
export function reachPath(path: string): { path: string | Buffer } & Disposable {
  const descriptors: number[] = [];
  const close = (): void => {
    for (const descriptor of descriptors) closeSync(descriptor);
  };
  let rest = encodePath(path);
  try {
    while (process.platform === "linux" && Buffer.byteLength(rest) > LONGEST_STEP_BYTES) {
      const bytes = Buffer.from(rest);
      const cut = bytes.lastIndexOf("/", LONGEST_STEP_BYTES);
      if (cut < LONGEST_STEP_BYTES / 2) break;
      const descriptor = openSync(bytes.subarray(0, cut), constants.O_DIRECTORY);
      descriptors.push(descriptor);
      rest = Buffer.concat([Buffer.from(`/proc/self/fd/${descriptor}`), bytes.subarray(cut)]);
    }
  } catch (error) {
    close();
    throw error;
  }
  return { path: rest, [Symbol.dispose]: close };
}

/** Makes one system call on a path of any length and any bytes. */
export function callOn<Value>(path: string, call: (path: string | Buffer) => Value): Value {
  using reached = reachPath(path);
  return call(reached.path);
}

export function listNames(directory: string): string[] {
  return callOn(directory, (path) => readdirSync(path, "latin1")).map(decodePath);
}
