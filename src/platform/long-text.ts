// A text of many megabytes is kept once, and written a slice at a time.
import { noteGarbage } from "./garbage.ts";
import { Redactor } from "./redaction.ts";

export const LONG_CHARACTERS = 1024 * 1024;
const SLICE_CHARACTERS = 32 * 1024;

/** Text that is made as it is read. It can be read more than once. */
export type Pieces = Iterable<string>;

/** Whether the text ends in the first half of a surrogate pair or of a CRLF. */
export function endsInHalf(text: string): boolean {
  return /[\r\ud800-\udbff]/.test(text.slice(-1));
}

/** Converts a text slice by slice. No slice splits a character or a CRLF. */
export function* mapSlices(text: string, convert: (slice: string) => string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    let slice = text.slice(start, start + SLICE_CHARACTERS);
    if (slice.length === SLICE_CHARACTERS && endsInHalf(slice)) slice = slice.slice(0, -1);
    start += slice.length;
    const converted = convert(slice);
    yield converted;
    noteGarbage(converted.length);
  }
}

export function isLong(value: unknown): boolean {
  return typeof value === "string" && value.length > LONG_CHARACTERS;
}

export function holdsLongText(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return isLong(value);
  for (const key in value) if (holdsLongText(Reflect.get(value, key))) return true;
  return false;
}

function* quoteSlices(text: string, redactor: Redactor): Generator<string> {
  const redacting = redactor.stream();
  const quote = (slice: string): string => JSON.stringify(slice).slice(1, -1);
  yield* mapSlices(text, (slice) => quote(redacting.push(slice)));
  yield quote(redacting.end());
}

/** The line that `stringify` would give. No long text is copied whole; `redactor` is for those alone. */
export function toJsonLine(
  value: unknown,
  stringify: (value: unknown) => string,
  redactor = new Redactor([]),
): Pieces {
  if (!holdsLongText(value)) return [`${stringify(value)}\n`];
  const mark = crypto.randomUUID();
  const texts: string[] = [];
  const marked = JSON.stringify(value, (_, member) =>
    isLong(member) ? `${mark}${texts.push(member) - 1}${mark}` : member,
  );
  const parts = `${stringify(JSON.parse(marked))}\n`.split(mark);
  return {
    *[Symbol.iterator](): Generator<string> {
      for (const [index, part] of parts.entries()) {
        yield* index % 2 ? quoteSlices(texts[Number(part)] ?? "", redactor) : [part];
      }
    },
  };
}
