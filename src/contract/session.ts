// What `--session-dir` stores.
import * as z from "zod/mini";

export const SESSION_FORMAT = "openprose.session/1";

export const SESSION_FILES = {
  manifest: "prose-session.json",
  /** Held by the runner, so that a second run is refused at once. */
  runLock: "prose-run.lock",
  /** Held by its guardian, which may still be saving after the runner was killed. */
  saveLock: "prose-save.lock",
  ignore: ".gitignore",
} as const;

/** A file of the history is stored under its digest, so a save that is cut short harms no earlier one. */
export const STORED_NAME = /^[0-9a-f]{64}\.jsonl$/;

const digest = z.string().check(z.regex(/^[0-9a-f]{64}$/));
const relativePath = z.string().check(z.regex(/^([^./\0][^/\0]*\/)*[^./\0][^/\0]*\.jsonl$/));

export const sessionSchema = z.object({
  schema: z.literal(SESSION_FORMAT),
  harness: z.string(),
  workspace: z.string(),
  /** Of the kernel and its library. */
  kernelSha256: digest,
  /** Of the instructions, the skills' descriptions, and where the libraries lie. */
  instructionsSha256: digest,
  /** Of the task that began the conversation. */
  taskSha256: digest,
  /** The harness's own files, the main agent's first. None until it has saved the task. */
  files: z.array(z.object({ path: relativePath, sha256: digest })),
});

export type StoredSession = z.infer<typeof sessionSchema>;
