// Replaces known secrets with [REDACTED] in text, JSON values, streams and events.

export const REDACTED = "[REDACTED]";

/** Shorter values are placeholders for local servers; hiding them would garble every answer. */
const SHORTEST_SECRET = 4;

/** A secret such as `auth` or `1234`, which a sentence of ours may hold by chance. */
const WORD = /^([A-Z]?[a-z_ -]{1,14}|[A-Z_]{1,15}|\d{1,6})$/;

export function isPlainWord(secret: string): boolean {
  return WORD.test(secret);
}

/** Finds the word where it stands alone: not in a longer word, a flag or the key of a JSON member. */
function matchWord(word: string): RegExp {
  return new RegExp(String.raw`(?<=^|[^\w-]|\\[nrt]|%\w\w|\[[\d;]*m)${word}(?![\w-]|":)`, "g");
}

function hideAll(text: string, secrets: readonly string[]): string {
  let hidden = text;
  for (const secret of secrets) {
    if (hidden.includes(secret)) hidden = hidden.replaceAll(secret, REDACTED);
  }
  return hidden;
}

/** Text that holds no secret is never copied. */
export class Redactor {
  readonly #secrets: readonly string[];
  /** The secrets that no text holds by chance. */
  readonly #unmistakable: readonly string[];
  readonly #unheardWords: Set<RegExp>;
  readonly #heardWords: RegExp[] = [];

  constructor(secrets: readonly string[]) {
    const trimmed = secrets.map((secret) => secret.trim());
    const spellings = trimmed.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
    this.#secrets = [...new Set(spellings)]
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .sort((a, b) => b.length - a.length);
    this.#unmistakable = this.#secrets.filter((secret) => !isPlainWord(secret));
    this.#unheardWords = new Set(this.#secrets.filter(isPlainWord).map(matchWord));
  }

  /** Hides every secret. For text that someone else wrote. */
  text(text: string): string {
    return hideAll(text, this.#secrets);
  }

  /** Leaves the secrets that are ordinary words. For a name or a sentence that holds one only by chance. */
  label(text: string): string {
    return hideAll(text, this.#unmistakable);
  }

  /** Notes which ordinary-word secrets occur in foreign text, since a later `sentence` may quote it. */
  hear(text: string): void {
    if (this.#unheardWords.size === 0) return;
    for (const word of this.#unheardWords) {
      if (text.search(word) < 0) continue;
      this.#unheardWords.delete(word);
      this.#heardWords.push(word);
    }
  }

  /** For a sentence of ours that may quote. An ordinary word is hidden only once `hear` has seen it. */
  sentence(text: string): string {
    let hidden = this.label(text);
    for (const word of this.#heardWords) hidden = hidden.replace(word, REDACTED);
    return hidden;
  }

  /** A foreign JSON value, redacted member by member, so that it is still JSON when it is written. */
  value(value: unknown): unknown {
    if (typeof value === "string") return this.text(value);
    if (typeof value === "number") return this.#secrets.includes(`${value}`) ? REDACTED : value;
    if (typeof value !== "object" || value === null || this.#secrets.length === 0) return value;
    if (Array.isArray(value)) return value.map((item) => this.value(item));
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [this.label(key), this.value(member)]),
    );
  }

  /** For text in chunks: holds back an ending that could be the start of a secret. */
  stream(): { push(chunk: string): string; end(): string } {
    let held = "";
    return {
      push: (chunk) => {
        const text = held + chunk;
        const cut = this.#findSafeCut(text);
        held = text.slice(cut);
        return this.text(text.slice(0, cut));
      },
      end: () => this.text(held),
    };
  }

  /** The last position that splits no secret, whole or still arriving. */
  #findSafeCut(text: string): number {
    const splits = (cut: number, secret: string): boolean => {
      for (let start = Math.max(0, cut - secret.length + 1); start < cut; start++) {
        if (secret.startsWith(text.slice(start, start + secret.length))) return true;
      }
      return false;
    };
    let cut = text.length;
    while (this.#secrets.some((secret) => splits(cut, secret))) cut--;
    return cut;
  }
}

type Treatment = "keep" | "label" | "sentence" | "text" | "value";

/** How each field of an event is redacted. Any other is a sentence of ours that may quote the harness. */
const TREATMENTS = new Map<string, Treatment>([
  ...treat("keep", ["kind", "schema", "code", "level", "boundary", "status", "currency", "signal"]),
  ...treat("label", ["action", "cap", "pattern", "model", "command"]),
  ...treat("text", ["text", "answer", "summary", "tool", "toolCallId", "output", "report"]),
  ...treat("value", ["json", "input"]),
]);

function treat(treatment: Treatment, fields: string[]): [string, Treatment][] {
  return fields.map((field) => [field, treatment]);
}

function redactField(value: unknown, treatment: Treatment, redactor: Redactor): unknown {
  if (treatment === "value") return redactor.value(value);
  if (typeof value === "string") return treatment === "keep" ? value : redactor[treatment](value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => redactField(item, treatment, redactor));
  const copy: Record<string, unknown> = { ...value };
  for (const field in copy) {
    // An error's message comes from the error table.
    if (field === "message" && "exitCode" in copy) continue;
    copy[field] = redactField(copy[field], TREATMENTS.get(field) ?? "sentence", redactor);
  }
  return copy;
}

/** Hides secrets in what an event quotes, and leaves our own codes and sentences as they are. */
export function redactEvent<Event extends object>(event: Event, redactor: Redactor): Event {
  return redactField(event, "sentence", redactor) as Event;
}
