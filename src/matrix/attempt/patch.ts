// Lists what an attempt's agent changed, and writes changes.patch in the attempt's directory.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../contract/errors.ts";
import type { Changes } from "../../contract/result.ts";
import { listSome } from "../../platform/clip.ts";
import { showPath } from "../../platform/file-names.ts";
import { isWithinAny } from "../../platform/paths.ts";
import { PATCH } from "../../report/diff-html.ts";
import { NO_GIT } from "../../run/plan/checkpoint-needs.ts";
import type { Redactor } from "../../secrets/redaction.ts";
import {
  type CopyPatch,
  CopyPatcher,
  compareCopy,
  type ItemChange,
} from "../../workspace/copy-changes.ts";
import { listChanges } from "../../workspace/entries.ts";
import type { GitProgram } from "../../workspace/git.ts";
import type { Outcome } from "../formats.ts";
import { labelAttempt } from "../names.ts";
import { isAmong, listHiddenInWorkspace } from "../suite/cases.ts";
import type { AttemptContext } from "./work-site.ts";

/** Git waits for ever on a .gitignore that is a pipe. */
const GIT_LIMIT_MS = 600_000;

export interface Patched extends Pick<Outcome, "patch" | "noPatch"> {
  /** Absent if they are not known. */
  changes?: Changes;
}

/** Call it once the agent has ended. It never throws, since the run is paid for. */
export async function keepPatch(
  { attempt, site, directory, progress, interrupts }: AttemptContext,
  redactor: Redactor,
  program: GitProgram | undefined,
): Promise<Patched> {
  const show = (path: string): string => redactor.label(showPath(path));
  let changes: ItemChange[] | undefined;
  let patched: Patched;
  try {
    progress.doing(attempt, "listing its changes");
    const copy = await site.noteEnd();
    changes = compareCopy(copy);
    let patch: CopyPatch = { text: Buffer.of(), files: 0, needsSetup: [] };
    if (changes.length > 0) {
      if (!program) throw new Error(NO_GIT);
      const stop = AbortSignal.any([interrupts.stop, AbortSignal.timeout(GIT_LIMIT_MS)]);
      const patcher = await CopyPatcher.open(copy, { ...program, stop }, redactor, site.scratch);
      const ignored = await patcher.listIgnored(changes.map(({ path }) => path));
      changes = changes.filter(({ path }) => !ignored.has(path));
      // The copy lacks the hidden tests, so a file in their place would clash with the user's own.
      const hidden = listHiddenInWorkspace(attempt.pair.task);
      const own = changes.filter(({ path }) => !isWithinAny(hidden, join(copy.source, path)));
      if (own.length > 0) patch = await patcher.write(own);
    }
    writeFileSync(join(directory, PATCH), patch.text);
    const { workspace, texts } = attempt.pair.task;
    const mixed = listSome(patch.needsSetup.filter((path) => !isAmong(texts, path)).map(show));
    if (mixed && workspace)
      progress.say(
        `${labelAttempt(attempt)}: its patch applies only after the set-up, which also changed ${mixed}.`,
      );
    patched = { patch: { files: patch.files } };
  } catch (error) {
    const noPatch = redactor.label(messageOf(error)).replace(/\.?$/, ".");
    if (!interrupts.stop.aborted) progress.say(`${labelAttempt(attempt)} has no patch: ${noPatch}`);
    patched = { noPatch };
  }
  return { ...patched, changes: changes && listChanges(changes, show) };
}
