/** At most `most` characters and an ellipsis, never half of a surrogate pair. */
export function clip(text: string, most: number): string {
  return (text.length > most ? `${text.slice(0, most)}…` : text).toWellFormed();
}
