// What a public binary must not hold. Looks at the bytes, so it needs no way to run them.
import { join } from "node:path";
import { ROOT } from "../script.ts";

const FORBIDDEN = {
  // Not the repository's root alone: a short one, such as /app, occurs in Bun's own bytes.
  "a build path": ["src", "build", "node_modules"].map((name) => join(ROOT, name, "/")),
  "a test seam": ["--mock-harness", "prose-mock", "OPENPROSE_SENTINEL", "sentinel-v1"],
  "dev-endpoint code": ["OPENPROSE_API_URL", "custom endpoint"],
};

export function findForbiddenContent(binary: Buffer): string[] {
  // Bun stores a module as UTF-16 if it has a character beyond Latin-1.
  const holds = (text: string): boolean =>
    binary.includes(text) || binary.includes(Buffer.from(text, "utf16le"));
  return Object.entries(FORBIDDEN).flatMap(([kind, texts]) => {
    const found = texts.find(holds);
    return found ? [`${kind} (${found})`] : [];
  });
}
