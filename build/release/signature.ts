// SHA256SUMS.minisig, made and checked by minisign.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execute } from "../script.ts";
import { CHECKSUMS, SIGNATURE } from "./checksums.ts";

const COMMENT = "signature of a prose release";

export function requireMinisign(keyFile: string): void {
  if (!Bun.which("minisign")) throw new Error("minisign is not on PATH. Install it first.");
  if (!existsSync(keyFile)) throw new Error(`The key ${keyFile} does not exist.`);
}

export function sign(directory: string, secretKey: string, version: string): void {
  const comments = ["-c", COMMENT, "-t", `prose ${version}`];
  execute(["minisign", "-S", "-s", secretKey, "-m", join(directory, CHECKSUMS), ...comments]);
}

/** minisign does not sign the first line or the layout, and no byte of a release may change. */
function isAsWritten(signature: string): boolean {
  const [, first, comment, second] = signature.split("\n");
  const base64 = (line = ""): string => Buffer.from(line, "base64").toString("base64");
  const lines = [`untrusted comment: ${COMMENT}`, base64(first), comment, base64(second), ""];
  return signature === lines.join("\n");
}

/** Returns the signed comment, which names the version. */
export function verifySignature(directory: string, publicKey: string): string {
  requireMinisign(publicKey);
  const signature = join(directory, SIGNATURE);
  if (!existsSync(signature))
    throw new Error(`${directory} is not signed: it has no ${SIGNATURE}.`);
  if (!isAsWritten(readFileSync(signature, "utf8"))) throw new Error(`${SIGNATURE} was changed.`);
  const checksums = join(directory, CHECKSUMS);
  return execute(["minisign", "-V", "-Q", "-p", publicKey, "-m", checksums]).trim();
}
