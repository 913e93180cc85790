// Makes text safe and legible for a terminal or a page.

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const CONTROLS = /\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Shows control characters instead of letting a terminal obey them. Tabs and newlines stay. */
export function escapeControls(text: string): string {
  return text.replace(
    CONTROLS,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function toOneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** Rows as lines with aligned columns. */
export function alignColumns(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries())
      widths[index] = Math.max(widths[index] ?? 0, Bun.stringWidth(cell));
  const pad = (cell: string, index: number): string =>
    cell + " ".repeat((widths[index] ?? 0) - Bun.stringWidth(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}

export function formatSeconds(durationMs: number): string {
  return `${(durationMs / 1000).toFixed(1)}s`;
}

/** It first drops the last binary digits, in which two ways to one sum differ, so that both round alike. */
export function formatDollars(cost: number): string {
  return `$${(Math.round(Number((cost * 1e4).toPrecision(10))) / 1e4).toFixed(4)}`;
}

export function pluralize(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Escapes text for HTML and XML. XML cannot hold most controls, or U+FFFE and U+FFFF. */
export function escapeMarkup(text: string): string {
  return Bun.escapeHTML(escapeControls(text.toWellFormed()).replace(/[\ufffe\uffff]/g, "\ufffd"));
}
