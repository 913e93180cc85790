import { readFileSync, statSync } from "node:fs";
import {
  interrupted,
  messageOf,
  RunnerError,
  systemErrorCode,
  throwIfHostFailed,
} from "../contract/errors.ts";
import { blameSlip, findPathSlip } from "./slips.ts";
import { unlessAborted } from "./timers.ts";

/** Input that cannot be used. The message completes a sentence that starts with its name. */
export class InputError extends Error {
  constructor(
    readonly fault: "missing" | "unreadable" | "too-large" | "not-text",
    message: string,
    /** The next step, where the cause has a better one than the caller knows. */
    readonly fix?: string,
  ) {
    super(message);
  }
}

function tooLargeError(maxBytes: number): InputError {
  return new InputError("too-large", `is larger than ${maxBytes} bytes`);
}

/** Why a file system call failed, in a user's terms. Throws if the input is not at fault. */
export function toInputError(error: unknown): InputError {
  if (error instanceof InputError) return error;
  if (error instanceof RunnerError) throw error;
  throwIfHostFailed(error);
  const code = systemErrorCode(error);
  if (code === "ENOENT" || code === "ENOTDIR") return new InputError("missing", "does not exist");
  return new InputError("unreadable", `cannot be read (${code ?? messageOf(error)})`);
}

/** A byte order mark, or letters that alternate with NULs, which would pass as UTF-8. */
const UTF_16_START = /^(?:\xFF\xFE|\xFE\xFF|(?:[^\0]\0){4}|(?:\0[^\0]){4})/;

function encodingError(found: string, encoding: string): InputError {
  const fix = `Save it as UTF-8, or convert it with \`iconv -f ${encoding} -t UTF-8\`.`;
  return new InputError("not-text", `is not UTF-8 text: ${found}`, fix);
}

/** Decodes UTF-8, without any byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  if (UTF_16_START.test(String.fromCharCode(...bytes.subarray(0, 8)))) {
    throw encodingError("it is UTF-16, as Windows PowerShell writes", "UTF-16");
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    if (bytes.includes(0)) throw new InputError("not-text", "is not UTF-8 text: it is binary");
    const line = Buffer.from(bytes).toString().split("\uFFFD", 1).join().split("\n").length;
    throw encodingError(`line ${line} is in another encoding, such as Latin-1`, "WINDOWS-1252");
  }
}

export function readFileUpTo(path: string, maxBytes: number): Uint8Array {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new InputError("unreadable", "is not a regular file");
    if (stats.size > maxBytes) throw tooLargeError(maxBytes);
    return readFileSync(path);
  } catch (error) {
    const { fault, message } = toInputError(error);
    const slip = fault === "missing" ? findPathSlip(path) : undefined;
    throw new InputError(fault, blameSlip(message, slip), slip?.fix);
  }
}

/** Stops reading as soon as the stream passes the limit. */
export async function readStreamUpTo(
  stream: AsyncIterable<Uint8Array>,
  maxBytes: number,
): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLargeError(maxBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function readStdinUpTo(maxBytes: number, interrupt: AbortSignal): Promise<Uint8Array> {
  const bytes = await unlessAborted(interrupt, readStreamUpTo(Bun.stdin.stream(), maxBytes));
  if (!bytes) throw interrupted(interrupt);
  return bytes;
}
