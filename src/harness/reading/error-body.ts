// Harnesses quote a provider's whole response in their errors. This finds the part that tells.
import * as z from "zod/mini";
import { parseJson } from "../../platform/parse-json.ts";

const PAGE_START = /<(!doctype html|html)\b/i;
/** To the last end tag, or to the end of a page that the harness has already cut. */
const PAGE = /^(.*<\/html>|.*)/is;
const HEADING = /<(?:title|h1)\b[^<>]*>\s*([^<\s][^<]*)</i;

const described = z.object({
  message: z.string().check(z.minLength(1)),
  /** OpenRouter's message is only "Provider returned error"; the provider's own is here. */
  metadata: z.catch(z.optional(z.object({ raw: z.string() })), undefined),
});

const errorBody = z.union([z.object({ error: described }), described]);

/** Puts its title in the place of a page of HTML, such as a gateway sends. */
export function replacePage(text: string): string {
  const start = text.search(PAGE_START);
  if (start < 0) return text;
  const summary = text.slice(start).replace(PAGE, (page) => {
    const title = HEADING.exec(page)?.[1]?.replace(/\s+/g, " ").trim();
    return title ? `${title} (a page of HTML)` : "(a page of HTML)";
  });
  return text.slice(0, start) + summary;
}

/** Puts its message in the place of an error in JSON. */
function replaceJson(text: string): string {
  const [start, end] = [text.indexOf("{"), text.lastIndexOf("}") + 1];
  const body = errorBody.safeParse(parseJson(text.slice(start, end))).data;
  if (!body) return text;
  const { message, metadata } = "error" in body ? body.error : body;
  const words = metadata ? `${message}: ${metadata.raw}` : message;
  return text.slice(0, start) + words + text.slice(end);
}

export function extractCause(text: string): string {
  return replacePage(replaceJson(text)).trim();
}
