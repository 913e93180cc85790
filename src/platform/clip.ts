// Shortens long texts for messages and logs.

const MAX_NAMED_PATHS = 10;

export function listSome(paths: readonly string[]): string {
  const more = paths.length - MAX_NAMED_PATHS;
  return paths.slice(0, MAX_NAMED_PATHS).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** At most `most` characters and an ellipsis, never half of a surrogate pair. */
export function clip(text: string, most: number): string {
  return (text.length > most ? `${text.slice(0, most)}…` : text).toWellFormed();
}

/** Keeps the start and the end of a text of any length, since both tell why a command failed. */
export class HeadAndTail {
  #head = "";
  #tail = "";
  #length = 0;

  /** A quarter of `mostCharacters` goes to the start. */
  constructor(private readonly mostCharacters: number) {}

  push(text: string): this {
    const headCharacters = Math.floor(this.mostCharacters / 4);
    const room = headCharacters - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail = (this.#tail + text.slice(room)).slice(headCharacters - this.mostCharacters);
    this.#length += text.length;
    return this;
  }

  get text(): string {
    return this.shorten(this.mostCharacters);
  }

  /** The text as it would be with this lower limit. */
  shorten(mostCharacters: number): string {
    const kept = this.#head + this.#tail;
    const cut = this.#length - mostCharacters;
    if (cut <= 0) return kept.toWellFormed();
    const headCharacters = Math.floor(mostCharacters / 4);
    const head = kept.slice(0, headCharacters);
    const tail = kept.slice(headCharacters - mostCharacters);
    return `${head}\n[${cut} characters were cut]\n${tail}`.toWellFormed();
  }
}

const MAX_FIELDS = 20;
/** A name is cut to this length, and a value that is no longer is never cut. */
const SHORT_FIELD_CHARACTERS = 100;

/** The first fields, whose long values share `mostCharacters` evenly. */
export function shortenFields(
  fields: Record<string, string>,
  mostCharacters: number,
): Record<string, string> {
  const kept = Object.entries(fields);
  if (kept.length > MAX_FIELDS) kept.push(["…", `${kept.splice(MAX_FIELDS - 1).length} more`]);
  const long = kept.filter(([, text]) => text.length > SHORT_FIELD_CHARACTERS).length;
  const share = Math.max(SHORT_FIELD_CHARACTERS, Math.floor(mostCharacters / (long || 1)));
  return Object.fromEntries(
    kept.map(([name, text]) => [
      clip(name, SHORT_FIELD_CHARACTERS),
      new HeadAndTail(share).push(text).text,
    ]),
  );
}
