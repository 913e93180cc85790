// Parses a line of JSON of many megabytes as it arrives. JSON.parse would need the line's bytes, its
// text and its strings at once, so each long string is taken out, and a mark stands in its place.
import { noteGarbage } from "../platform/garbage.ts";
import { endsInHalf, LONG_CHARACTERS } from "../platform/long-text.ts";
import { parseJson } from "../platform/parse-json.ts";
import { Redactor } from "../platform/redaction.ts";

/** Only reserved. A text grows at most threefold, when none of its bytes is UTF-8. */
const MAX_TEXT_BYTES = 256 * 1024 * 1024;

/** Harnesses repeat an answer in their closing records. The repeats share this one copy. */
let latest = "";

/**
 * One long string, gathered as UTF-8, which makes U+FFFD of a lone surrogate. It is redacted on the
 * way in, since that would copy it later.
 */
class LongString {
  readonly #store = new ArrayBuffer(0, { maxByteLength: MAX_TEXT_BYTES });
  readonly #redacting: ReturnType<Redactor["stream"]>;
  #half = "";
  /** The string that this one has repeated so far. Nothing is stored until they differ. */
  #original: string | undefined = latest;
  #repeated = 0;

  constructor(redactor: Redactor) {
    this.#redacting = redactor.stream();
  }

  add(piece: string): void {
    const text = this.#half + piece;
    this.#half = endsInHalf(text) ? text.slice(-1) : "";
    this.#append(this.#redacting.push(text.slice(0, text.length - this.#half.length)));
  }

  end(): string {
    this.#append(this.#redacting.push(this.#half) + this.#redacting.end());
    if (this.#original !== undefined) return this.#original.slice(0, this.#repeated);
    Bun.gc(true);
    latest = Buffer.from(this.#store).toString();
    return latest;
  }

  #append(text: string): void {
    if (this.#original?.startsWith(text.toWellFormed(), this.#repeated)) {
      this.#repeated += text.length;
      return;
    }
    if (this.#original) this.#keep(this.#original.slice(0, this.#repeated));
    this.#original = undefined;
    latest = "";
    this.#keep(text);
  }

  #keep(text: string): void {
    const start = this.#store.byteLength;
    this.#store.resize(start + Buffer.byteLength(text));
    Buffer.from(this.#store, start).write(text);
  }
}

/** Where each quote is that is not escaped. The text must begin outside any escape. */
function findQuotes(text: string): number[] {
  const quotes: number[] = [];
  for (let at = text.indexOf('"'); at !== -1; at = text.indexOf('"', at + 1)) {
    if (!isEscaped(text, at)) quotes.push(at);
  }
  return quotes;
}

function isEscaped(text: string, at: number): boolean {
  let start = at;
  while (text[start - 1] === "\\") start--;
  return (at - start) % 2 === 1;
}

/** The text's length, less an escape that it has only the start of. */
function measureWhole(text: string): number {
  const [open = ""] = /\\(u\w{0,3})?$/.exec(text.slice(-5)) ?? [];
  const start = text.length - open.length;
  return isEscaped(text, start) ? text.length : start;
}

export class LongLine {
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  /** The long strings, by their marks. */
  readonly #strings = new Map<unknown, string>();
  #outline = "";
  #unscanned = "";
  #isInString = false;
  /** What has come of the open string and is not yet in `#long`, with its escapes. */
  #source = "";
  #long: LongString | undefined;
  #isJson = true;

  constructor(private readonly redactor = new Redactor([])) {}

  push(bytes: Uint8Array): void {
    const text = this.#unscanned + this.#decoder.decode(bytes, { stream: true });
    const [quotes, end] = [findQuotes(text), measureWhole(text)];
    this.#unscanned = text.slice(end);
    const start = this.#isInString ? (quotes[0] ?? 0) : 0;
    if (this.#isInString && quotes.length > 0) this.#closeString(text.slice(0, start));
    if (quotes.length % 2) this.#isInString = !this.#isInString;
    const opened = this.#isInString ? (quotes.at(-1) ?? -1) + 1 : end;
    this.#outline += text.slice(start, opened);
    this.#extendString(text.slice(opened, end));
    noteGarbage(bytes.length);
  }

  /** The text lacks the long strings. The value is undefined if the line is not JSON. */
  end(): { text: string; value: unknown } {
    const text = this.#outline + this.#source + this.#unscanned + this.#decoder.decode();
    const restore = (_: string, member: unknown): unknown => this.#strings.get(member) ?? member;
    const value = parseJson(text, this.#strings.size > 0 ? restore : undefined);
    return { text, value: this.#isJson ? value : undefined };
  }

  #extendString(source: string): void {
    this.#source += source;
    if (!this.#long && this.#source.length <= LONG_CHARACTERS) return;
    const piece = parseJson(`"${this.#source}"`);
    this.#source = "";
    this.#long ??= new LongString(this.redactor);
    if (typeof piece === "string") this.#long.add(piece);
    else this.#isJson = false;
  }

  #closeString(source: string): void {
    this.#extendString(source);
    if (this.#long) {
      this.#source = crypto.randomUUID();
      this.#strings.set(this.#source, this.#long.end());
    }
    this.#outline += this.#source;
    this.#source = "";
    this.#long = undefined;
  }
}
