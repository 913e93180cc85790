// One file for each submission. It ties a run to its session, without which it cannot be followed.
import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod/mini";
import { guardWrite, unlessThrown } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { canonicalJson } from "../platform/digest.ts";
import { stateDirectory } from "../platform/environment.ts";
import { listEntries } from "../platform/paths.ts";
import { readStored, writePrivateFile } from "../platform/private-files.ts";
import { RUN_ID, shaped, UUID } from "./protocol.ts";

const SCHEMA = "openprose.run-journal/1";
const KEPT_MS = 30 * 24 * 3_600_000;

const entrySchema = z.object({
  // The earlier runner wrote the same fields, without a version.
  schema: z.optional(z.literal(SCHEMA)),
  createdAt: z.iso.datetime({ offset: true }),
  lastSequence: z.int().check(z.gte(0)),
  runId: z.nullable(shaped(RUN_ID)),
  session: shaped(UUID),
  sourceSha256: z.nullable(z.string()),
});

type JournalEntry = z.infer<typeof entrySchema>;

export class Journal {
  readonly #directory: string;

  constructor(endpointName: string, env: Environment) {
    this.#directory = join(stateDirectory(env), endpointName, "runs");
  }

  /** An entry that is damaged, or of a later version, counts as absent. */
  bySession(session: string): JournalEntry | undefined {
    const entry = readStored(this.#locate(session), entrySchema);
    return entry?.session === session ? entry : undefined;
  }

  byRun(runId: string): JournalEntry | undefined {
    return this.#readAll().find((entry) => entry.runId === runId);
  }

  /** Journals a submission, or throws: a run with no entry could be paid for and never found. */
  begin(session: string, sourceSha256: string | null): void {
    const old = this.#readAll().filter((one) => Date.now() - Date.parse(one.createdAt) > KEPT_MS);
    for (const one of old) unlessThrown(() => rmSync(this.#locate(one.session)));
    const createdAt = new Date().toISOString();
    const entry = { createdAt, lastSequence: 0, runId: null, session, sourceSha256 };
    const name = `Nothing was submitted, since the run journal in ${this.#directory}`;
    const action = "Make that directory writable, or set XDG_STATE_HOME to one that is.";
    guardWrite(name, () => this.#write(entry), "CONFIG_INVALID", { action });
  }

  /** Notes the run's id and last event. A failure is ignored: the session can find the run. */
  advance(session: string, runId: string, sequence: number): void {
    const entry = this.bySession(session);
    if (!entry || (entry.runId ?? runId) !== runId) return;
    const lastSequence = Math.max(entry.lastSequence, sequence);
    unlessThrown(() => this.#write({ ...entry, runId, lastSequence }));
  }

  #locate(session: string): string {
    return join(this.#directory, `${session}.json`);
  }

  #write(entry: JournalEntry): void {
    const content = `${canonicalJson({ ...entry, schema: SCHEMA })}\n`;
    writePrivateFile(this.#locate(entry.session), content);
  }

  #readAll(): JournalEntry[] {
    const sessions = listEntries(this.#directory).map(({ name }) => basename(name, ".json"));
    return sessions.flatMap((session) => this.bySession(session) ?? []);
  }
}
