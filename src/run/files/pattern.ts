// A glob as a chain of segments, so that a walk opens only the directories that can hold a match.
// Bun's own scan ends at the first directory that it cannot read, and cannot be interrupted.

const WILDCARD = /[*?[{\\]/;
/** Braces around a slash, which no single name can match. */
const BRACED_PATHS = /(?<!\\)\{([^{}]*\/[^{}]*)\}/;

export interface Segment {
  /** A name equal to this always matches, even `[id]`, and may be a link. */
  text: string;
  glob: Bun.Glob | undefined;
  next: Segment | undefined;
}

function expandPaths(pattern: string): string[] {
  const [braces, choices = ""] = BRACED_PATHS.exec(pattern) ?? [];
  if (!braces) return [pattern];
  return choices.split(",").flatMap((choice) => expandPaths(pattern.replace(braces, () => choice)));
}

function chainSegments(pattern: string): Segment | undefined {
  const texts = pattern.split("/").filter((text) => text !== "" && text !== ".");
  if (texts.at(-1) === "**") texts.push("*");
  return texts.reduceRight<Segment | undefined>(
    (next, text) => ({ text, glob: WILDCARD.test(text) ? new Bun.Glob(text) : undefined, next }),
    undefined,
  );
}

/** The first segment of each path that the pattern can mean. */
export function parsePattern(pattern: string): Segment[] {
  return expandPaths(pattern).flatMap((path) => chainSegments(path) ?? []);
}

export function matches({ text, glob }: Segment, name: string): boolean {
  return text === name || (name !== ".." && (glob?.match(name) ?? false));
}

export function isGlobstar({ text }: Segment): boolean {
  return text === "**";
}

/** Adds what follows each `**`, which may stand for no directory at all. */
export function skipGlobstars(segments: readonly Segment[]): Segment[] {
  const all = new Set(segments);
  for (const segment of all) if (isGlobstar(segment) && segment.next) all.add(segment.next);
  return [...all];
}
