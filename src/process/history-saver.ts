// Finds a harness's history in the private directory, and copies it to `--session-dir` without its
// secrets. The guardian does the copying, since it outlives a runner that is killed.
import {
  existsSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmSync,
  statfsSync,
  statSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { blameHost, describeFailedWrite, messageOf, systemErrorCode } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { SESSION_FILES, STORED_NAME, type StoredSession } from "../contract/session.ts";
import { readWholeLines, writeTexts } from "../platform/large-files.ts";
import { findDetour } from "../platform/paths.ts";
import {
  DRAFT_NAME,
  PRIVATE_DIRECTORY_MODE,
  PRIVATE_FILE_MODE,
  writePrivateFile,
} from "../platform/private-files.ts";
import { Redactor } from "../secrets/redaction.ts";

/** Every task has this key. A history without it would resume as a conversation with no beginning. */
const TASK_KEY = "interactionMode";
/** The name of a history file ends in an id that rises with time, and `.jsonl`. */
const ID_CHARACTERS = 42;

function countLevels(path = ""): number {
  return path.split("/").length;
}

function toRank(path: string): string {
  return `${countLevels(path)} ${path.slice(-ID_CHARACTERS)}`;
}

/** A history's files as relative paths, with the main agent's first. None until that file holds a task. */
export function listHistoryFiles(directory: string): string[] {
  const found = existsSync(directory) ? [...new Bun.Glob("**/*.jsonl").scanSync(directory)] : [];
  found.sort((a, b) => (toRank(a) < toRank(b) ? -1 : 1));
  // A harness may begin a file at every start, beside the one that it uses.
  const main = found.findIndex(
    (path) =>
      countLevels(path) === countLevels(found[0]) &&
      readWholeLines(join(directory, path)).some((text) => text.includes(TASK_KEY)),
  );
  return main < 0 ? [] : found.slice(main);
}

/** How often the disk is probed. Shorter than a model's reply, which it takes to fill a disk in one call and clear it in the next. */
const PROBE_INTERVAL_MS = 50;
/** A file system keeps less than a block in the inode itself. */
const PROBE_BYTES = 4096;
/** A harness removes its lock files as it exits, which makes a little room on a disk that was full. */
const LAST_PROBE_BYTES = 1024 * 1024;

/**
 * Notices a full disk under a harness's history. Most harnesses drop what they cannot write, in
 * silence, and Gemini CLI writes nothing more even when there is room again.
 */
class DiskWatch {
  readonly #timer = setInterval(() => this.findFault(), PROBE_INTERVAL_MS);
  #descriptor: number | undefined;
  #fault: Problem | undefined;

  constructor(private readonly directory: string) {}

  /** The first fault of the disk, even if it has passed. */
  findFault(bytes = PROBE_BYTES): Problem | undefined {
    const what = `The harness could not keep its history in ${this.directory}, below TMPDIR, so the conversation lacks what came after that.`;
    this.#fault ??= blameHost(this.#probe(bytes), what);
    return this.#fault;
  }

  stop(): void {
    clearInterval(this.#timer);
    this.findFault(LAST_PROBE_BYTES);
  }

  /** The error code of a write. The count of free blocks would miss a quota, and root's reserve. */
  #probe(bytes: number): string | undefined {
    try {
      if (this.#descriptor === undefined) {
        const path = `${this.directory}.${crypto.randomUUID()}`;
        this.#descriptor = openSync(path, "wx", PRIVATE_FILE_MODE);
        unlinkSync(path);
      }
      const written = writeSync(this.#descriptor, new Uint8Array(bytes), 0, bytes, 0);
      ftruncateSync(this.#descriptor);
      const { files, ffree } = statfsSync(this.directory);
      return written < bytes || (files > 0 && ffree === 0) ? "ENOSPC" : undefined;
    } catch (error) {
      return systemErrorCode(error);
    }
  }
}

/** This much history is lost at most if the guardian is killed too, as when a container stops. */
const SAVE_INTERVAL_MS = 2000;

export interface HistoryJob {
  from: string;
  to: string;
  secrets: string[];
  session: StoredSession;
}

export function writeManifest(directory: string, session: StoredSession): void {
  writePrivateFile(join(directory, SESSION_FILES.manifest), `${JSON.stringify(session)}\n`);
  // The agent's `git add -A` must not publish the conversation.
  writePrivateFile(join(directory, SESSION_FILES.ignore), "*\n");
}

export class HistorySaver {
  readonly #redactor: Redactor;
  readonly #disk: DiskWatch;
  readonly #timer = setInterval(() => {
    if (!findDetour(this.job.to)) this.#save(this.job.to);
  }, SAVE_INTERVAL_MS);
  /** By path, the digest that a file was stored under, and its size and time then. */
  readonly #stored = new Map<string, { stamp: string; sha256: string }>();
  #listed = "";

  constructor(private readonly job: HistoryJob) {
    this.#redactor = new Redactor(job.secrets);
    this.#disk = new DiskWatch(job.from);
  }

  /** Saves for the last time. */
  finish(): Problem | undefined {
    clearInterval(this.#timer);
    this.#disk.stop();
    const detour = findDetour(this.job.to);
    return this.#save(detour?.path ?? this.job.to) ?? detour?.failure;
  }

  #save(to: string): Problem | undefined {
    const { from, session } = this.job;
    try {
      const paths = this.#disk.findFault() ? [] : listHistoryFiles(from);
      const files = paths.map((path) => ({ path, sha256: this.#store(path, to) }));
      // What a harness wrote on a full disk may be cut or have gaps, so the last whole copy stays.
      const fault = this.#disk.findFault();
      if (fault || files.length === 0) return fault;
      const listed = JSON.stringify(files);
      if (listed === this.#listed && existsSync(join(to, SESSION_FILES.manifest))) return undefined;
      writeManifest(to, { ...session, files });
      this.#listed = listed;
      const current = new Set(files.map((file) => `${file.sha256}.jsonl`));
      for (const name of readdirSync(to))
        if (DRAFT_NAME.test(name) || (STORED_NAME.test(name) && !current.has(name)))
          rmSync(join(to, name));
      return undefined;
    } catch (error) {
      const reason = `The conversation cannot be saved in ${to}: ${messageOf(error)}`;
      return describeFailedWrite(systemErrorCode(error), reason);
    }
  }

  #store(path: string, to: string): string {
    const { from } = this.job;
    const { size, mtimeMs } = statSync(join(from, path));
    const stamp = `${size} ${mtimeMs}`;
    const known = this.#stored.get(path);
    if (known?.stamp === stamp && existsSync(join(to, `${known.sha256}.jsonl`)))
      return known.sha256;
    // A key that is a plain word would garble the records.
    const texts = readWholeLines(join(from, path)).map((text) => this.#redactor.label(text));
    mkdirSync(to, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
    const digest = writeTexts(to, texts, (sha256) => `${sha256}.jsonl`);
    this.#stored.set(path, { stamp, sha256: digest });
    return digest;
  }
}
