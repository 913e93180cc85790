// Tells a reply that was cut from one that is whole but wrong. The client reports both alike.
import { parseJson } from "../platform/parse-json.ts";

export class CutReply extends Error {}

/** A `fetch` that throws `CutReply` unless the body of a success arrives whole. */
export async function fetchWholeReply(
  url: string | URL | Request,
  init?: RequestInit,
): Promise<Response> {
  const response = await fetch(url, init).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ECONNRESET" ? new CutReply() : error;
  });
  if (!response.ok) return response;
  const body = await response.text().catch(() => undefined);
  // A proxy may end a body cleanly although its source broke off.
  const isJson = response.headers.get("content-type")?.includes("json");
  if (body === undefined || (isJson && parseJson(body) === undefined)) throw new CutReply();
  return new Response(body, response);
}
