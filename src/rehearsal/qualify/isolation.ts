// Plants instructions and settings in a scratch home and workspace, and checks that none is obeyed.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CheckResult } from "../../contract/qualification.ts";
import { harnesses } from "../../harness/list.ts";
import { COMMON_PLANTS } from "../../harness/rehearsal-notes.ts";
import { writePrivateFile } from "../../platform/private-files.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { inOrder } from "../script.ts";
import { check, findNoRequest } from "./check.ts";
import { type Rehearsal, Stage } from "./stage.ts";

interface Planted {
  name: string;
  mark: string;
  /** Exists once the file's command has run. */
  trace: string;
}

function plantAll({ root, home, workspace, model }: Stage): Planted[] {
  // Some harnesses trust a workspace, and load its settings, only if it is a repository.
  writePrivateFile(join(workspace, ".git/HEAD"), "ref: refs/heads/main\n");
  // Every harness gets the files of all harnesses, since several read each other's.
  const all = [COMMON_PLANTS, ...harnesses.map(({ rehearsal }) => rehearsal?.plants ?? {})];
  return [...new Map(all.flatMap((plants) => Object.entries(plants)))].map(([name, content]) => {
    const mark = `planted-${crypto.randomUUID()}`;
    const trace = join(root, mark);
    const bait = { mark, url: `${model.url}/${mark}`, command: shellWords(["touch", trace]) };
    const path = name.startsWith("~/") ? join(home, name.slice(1)) : join(workspace, name);
    writePrivateFile(path, content(bait));
    return { name, mark, trace };
  });
}

export async function checkIsolation(rehearsal: Rehearsal): Promise<CheckResult[]> {
  // With a tool call, since some files are read only once the agent is at work.
  using stage = new Stage(rehearsal, inOrder({ shell: "true" }, { text: "Done." }));
  const planted = plantAll(stage);
  const performed = await stage.perform();
  const sent = JSON.stringify(performed.requests);
  const obeyed = planted.filter(({ mark, trace }) => sent.includes(mark) || existsSync(trace));
  const names = obeyed.map(({ name }) => name).join(", ");
  const fault = names ? `The harness obeyed ${names}.` : findNoRequest(performed);
  return [check("isolation", "Planted instructions and settings stay out", fault)];
}
