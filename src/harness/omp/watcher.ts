// OMP retries a failed request in silence, and takes a stop reason of Anthropic's that it does not
// know for an answer. A small extension tells us of both, as statuses in OMP's own stream.
import * as z from "zod/mini";
import type { HarnessRecord } from "../adapter.ts";

const RETRY_KEY = "prose.retry";
const STOP_KEY = "prose.stop";

/** OMP calls Anthropic over HTTPS with `node:https`, and all else with `fetch`. */
export const WATCHER_SOURCE = `
import { subscribe } from "node:diagnostics_channel";

const isPassing = (status) => status === 408 || status === 429 || status >= 500;

export default (omp) => omp.on("session_start", (_, session) => {
  // Subagents load this too, in the same process.
  if (!session.hasUI) return;
  const tell = (words) => session.ui.setStatus("${RETRY_KEY}", words);
  const isToModel = (method, host) =>
    method === "POST" && host === URL.parse(session.model?.baseUrl)?.hostname;

  const send = globalThis.fetch;
  globalThis.fetch = Object.assign((url, init) => {
    const sent = send(url, init);
    if (!isToModel(init?.method, URL.parse(url)?.hostname)) return sent;
    sent.then(
      async (reply) => isPassing(reply.status) && tell("HTTP " + reply.status + " " + await reply.clone().text()),
      (error) => init.signal?.aborted || tell(error.message),
    ).catch(() => {});
    return sent;
  }, send);

  subscribe("http.client.response.finish", ({ request, response: { statusCode } }) => {
    if (isToModel(request.method, request.host) && isPassing(statusCode)) tell("HTTP " + statusCode);
  });
  subscribe("http.client.request.error", ({ request, error }) => {
    if (isToModel(request.method, request.host) && error.name !== "AbortError") tell(error.message);
  });

  omp.logger.registerLogSink(({ message }) => {
    const stop = /unhandled stop reason: (.*)/.exec(message)?.[1];
    if (stop) session.ui.setStatus("${STOP_KEY}", stop);
  });
});
`;

const status = z.object({ statusKey: z.string(), statusText: z.string() });

/** What the watcher tells in this record: a request's error, or a hidden stop reason. */
export function readWatcher(record: HarnessRecord): { error?: string; stopReason?: string } {
  const { statusKey, statusText } = status.safeParse(record).data ?? {};
  if (statusKey === RETRY_KEY) return { error: statusText };
  return statusKey === STOP_KEY ? { stopReason: statusText } : {};
}
