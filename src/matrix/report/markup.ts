import { harmless } from "../../output/text.ts";

/** Text as text in HTML and XML. XML has no way to hold most controls, or U+FFFE and U+FFFF. */
export function escapeMarkup(text: string): string {
  return Bun.escapeHTML(harmless(text.toWellFormed()).replace(/[\ufffe\uffff]/g, "\ufffd"));
}
