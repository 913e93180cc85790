// Checks one raw value against its row of the settings table.
import { RunnerError } from "../contract/errors.ts";
import type { RawSetting, Setting } from "../contract/setting.ts";
import { nameSetting } from "../contract/setting.ts";
import {
  blameSlip,
  ESCAPES,
  findSlip,
  findValueSlip,
  type Slip,
  UNSEEN,
} from "../platform/slips.ts";

export function settingError(given: RawSetting, complaint: string, action?: string): RunnerError {
  return new RunnerError("CONFIG_INVALID", {
    reason: `${nameSetting(given)} ${complaint}.`,
    source: given.source.location,
    action:
      action ?? `Correct or remove ${nameSetting(given)}; \`prose --help --verbose\` describes it.`,
  });
}

export function slipError(
  given: RawSetting,
  complaint: string,
  slip: Slip | undefined,
): RunnerError {
  return settingError(given, blameSlip(complaint, slip), slip?.fix);
}

/** A slip in free text, which no kind refuses: a deny rule or a glob with one never matches. */
function findSilentSlip({ directory }: RawSetting, row: Setting, text: string): Slip | undefined {
  if (row.policy.path === "no") return findSlip(text, UNSEEN);
  // Only a file has escapes, and only its values have a directory. After `::` comes any text.
  return directory ? findSlip(text.replace(/::.*/s, ""), ESCAPES) : undefined;
}

function checkItem(given: RawSetting, row: Setting, item: unknown): unknown {
  if (typeof item === "object") throw settingError(given, `must be ${row.kind.expected}`);
  const text = String(item);
  if (text.trim() === "") throw settingError(given, "must not be empty");
  if (text.includes("\uFFFD") || text.includes("\0"))
    throw settingError(given, "must be UTF-8 text");
  const parsed = row.kind.schema().safeParse(text);
  if (!parsed.success) {
    throw slipError(given, `must be ${row.kind.expected}`, findValueSlip(text, row.kind.choices));
  }
  const slip = findSilentSlip(given, row, text);
  if (slip) throw settingError(given, `has ${slip.cause}`, slip.fix);
  return parsed.data;
}

/** The typed value. The error never repeats the text, which may be a misplaced secret. */
export function checkValue(given: RawSetting, row: Setting): unknown {
  if (row.shape !== "list") return checkItem(given, row, given.value);
  if (!Array.isArray(given.value)) throw settingError(given, 'must be a list, such as ["a", "b"]');
  return given.value.map((item) => checkItem(given, row, item));
}
