import { escapeControls } from "../../output/text.ts";

/** Escapes text for HTML and XML. XML cannot hold most controls, or U+FFFE and U+FFFF. */
export function escapeMarkup(text: string): string {
  return Bun.escapeHTML(escapeControls(text.toWellFormed()).replace(/[\ufffe\uffff]/g, "\ufffd"));
}
