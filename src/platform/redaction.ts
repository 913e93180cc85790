const REDACTED = "[REDACTED]";

export const NAMED_LIKE_A_SECRET = /KEY|TOKEN|SECRET|PASSWORD/i;

/** Shorter values are placeholders for local servers; hiding them would garble every answer. */
const SHORTEST_SECRET = 4;

/** Hides known secrets in text on its way out. */
export class Redactor {
  readonly #secrets: readonly string[];

  constructor(secrets: readonly string[]) {
    const spellings = secrets.flatMap((secret) => [
      secret.trim(),
      JSON.stringify(secret.trim()).slice(1, -1),
    ]);
    this.#secrets = [...new Set(spellings)]
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    let hidden = text;
    for (const secret of this.#secrets) {
      if (hidden.includes(secret)) hidden = hidden.replaceAll(secret, REDACTED);
    }
    return hidden;
  }

  /** A copy of a JSON value with every string redacted. */
  value<Value>(value: Value): Value {
    if (typeof value === "string") return this.text(value) as Value;
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.value(item)) as Value;
    const copy = { ...value };
    for (const key in copy) copy[key] = this.value(copy[key]);
    return copy;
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
