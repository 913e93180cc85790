// The start and the end of something too long to show. The end usually says how it went.
import { pluralize } from "../output/text.ts";

/** About `most` characters, and a note of how many are left out between them. */
export function excerptText(text: string, most: number): string {
  if (text.length <= most) return text;
  const note = `[… ${pluralize(text.length - most, "character")} left out …]`;
  // Through bytes, since a slice would keep the whole text in memory.
  const pieces = [text.slice(0, most / 2), note, text.slice(-most / 2)];
  return Buffer.from(pieces.join("\n")).toString();
}

/** Keeps the first and the last items of a stream. */
export class Excerpt<Item> {
  readonly head: Item[] = [];
  readonly tail: Item[] = [];
  omitted = 0;

  constructor(private readonly mostAtEachEnd: number) {}

  add(item: Item): void {
    (this.head.length < this.mostAtEachEnd ? this.head : this.tail).push(item);
    if (this.tail.length <= this.mostAtEachEnd) return;
    this.tail.shift();
    this.omitted++;
  }
}
