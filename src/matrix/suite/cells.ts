// Reads a [[cell]] table: one cell, or one for each of its `models`.
import * as z from "zod/mini";
import type { RawSetting } from "../../contract/setting.ts";
import * as kind from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import { type FileContext, NAME, type Section } from "./section.ts";

export const CELL_KEYS = ["name", "models", "key_env"];

const models = {
  expected: 'a list of quoted models, such as ["sonnet", "haiku"]',
  schema: () => z.array(kind.word("MODEL").schema()).check(z.minLength(1)),
};
const variable = kind.matching("NAME", "the name of a variable, and not the key", /^[A-Z_a-z]\w*$/);

export interface Cell {
  name: string;
  settings: RawSetting[];
  /** The variable that holds this cell's own key. */
  keyVariable: string | undefined;
  section: Section;
}

export function readCells(section: Section, { settingKeys, directory }: FileContext): Cell[] {
  const cell = {
    name: section.read("name", NAME),
    settings: section.given(settingKeys, directory),
    keyVariable: section.readOptional("key_env", variable),
    section,
  };
  const [list] = section.given(["models"], directory);
  if (!list) return [cell];
  if (section.has(general.model.key))
    throw section.reject("models", "stands beside model", "Keep one of them.");
  return section.read("models", models).map((model) => {
    const name = `${cell.name}-${model}`;
    if (!NAME.schema().safeParse(name).success)
      throw section.reject("models", `makes a name that is not ${NAME.expected}`, "Shorten name.");
    const own = { ...list, key: general.model.key, value: model };
    return { ...cell, name, settings: [own, ...cell.settings] };
  });
}
