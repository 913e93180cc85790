// What `--skill` names: a library whose SKILL.md says what it is for.
import { basename, join } from "node:path";
import * as z from "zod/mini";
import { NamedFile } from "../config/named-file.ts";
import type { Skill } from "../contract/attachments.ts";
import type { Warning } from "../contract/result.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { toInputError } from "../platform/bounded-input.ts";
import { clip } from "../platform/clip.ts";
import { findSkillDirectory, openLibrary, SKILL_ENTRY } from "./choose-kernel.ts";

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(\n|$)/s;
const MAX_FIELD_CHARACTERS = 2000;
const ACTION = `Name a directory whose ${SKILL_ENTRY} has a name and a description between two lines of ---.`;

const field = z.pipe(
  z.catch(z.string(), ""),
  z.transform((text) => clip(text.replace(/\s+/g, " ").trim(), MAX_FIELD_CHARACTERS)),
);
const fields = z.object({ name: field, description: field });

function parseFrontMatter(text: string): z.infer<typeof fields> {
  try {
    return fields.parse(Bun.YAML.parse(text.replaceAll("\u00a0", " ")));
  } catch {
    // Harnesses forgive a bare value with a colon in it, so many skills have one.
    return fields.parse(
      Object.fromEntries([...text.matchAll(/^(\w+): (.*)/gm)].map((match) => match.slice(1))),
    );
  }
}

/** `path` is the skill's directory, or its SKILL.md. */
export async function loadSkill(
  path: string,
  settings: Settings,
): Promise<Skill & { warning?: Warning }> {
  const entry = basename(path) === SKILL_ENTRY ? path : join(path, SKILL_ENTRY);
  const file = new NamedFile(entry, general.skills, settings, ACTION);
  const { name, description } = parseFrontMatter(FRONT_MATTER.exec(file.readText())?.[1] ?? "");
  if (!description)
    throw file.reject("has no description, so the agent could not tell when to use it");
  const directory = findSkillDirectory(entry);
  const opened = await openLibrary(directory, entry).catch((error) => {
    const reason = `${directory} ${toInputError(error).message}.`;
    throw settings.reject(
      general.skills,
      reason,
      "Give the skill a readable directory of its own.",
    );
  });
  return { name: name || basename(directory), description, ...opened };
}
