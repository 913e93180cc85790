// @ts-check
// Our add-on for OMP, which loads it as an extension. OMP retries a failed request in silence, and takes
// a stop reason of Anthropic's that it does not know for an answer. This watches its requests and its
// log, and tells of both as statuses in OMP's own stream. It also works round three habits of OMP's.
import { subscribe } from "node:diagnostics_channel";

/**
 * @import { ClientRequest, IncomingMessage } from "node:http"
 * @import { StatusKey } from "./session.ts"
 * @typedef {{ baseUrl: string, thinking?: { unverified?: boolean, dialectUnverified?: boolean } }} Model
 * @typedef {{ hasUI: boolean, model?: Model, ui: { setStatus(key: StatusKey, text: string): void } }} Session
 * @typedef {{
 *   on(event: "session_start" | "context", listener: (event: unknown, session: Session) => void): void,
 *   logger: { registerLogSink(sink: (entry: { message: string }) => void): void } }} Omp
 */

// OMP has filled these from ~/.env, and would pass them on to the agent's commands.
for (const name of process.env.OPENPROSE_DOTENV_NAMES?.split(",") ?? []) delete process.env[name];
delete process.env.OPENPROSE_DOTENV_NAMES;

/** @type {(status?: number) => boolean} */
const isRetried = (status = 0) => status === 408 || status === 429 || status >= 500;

/** @type {(session: Session) => void} */
function watchRequests(session) {
  /** @type {(words: string) => void} */
  const tell = (words) => session.ui.setStatus("prose.retry", words);
  /** @type {(method?: string, host?: string) => boolean} */
  const isToModel = (method, host) =>
    method === "POST" && host === URL.parse(session.model?.baseUrl ?? "")?.hostname;

  const { fetch } = globalThis;
  /** @type {(url: string, init?: RequestInit) => Promise<Response>} */
  const fetchAndTell = (url, init) => {
    const sent = fetch(url, init);
    if (!isToModel(init?.method, URL.parse(url)?.hostname)) return sent;
    sent
      .then(
        async (reply) =>
          isRetried(reply.status) && tell(`HTTP ${reply.status} ${await reply.clone().text()}`),
        (error) => init?.signal?.aborted || tell(error.message),
      )
      .catch(() => {});
    return sent;
  };
  globalThis.fetch = Object.assign(fetchAndTell, fetch);

  // OMP calls Anthropic over HTTPS with `node:https`, and not with `fetch`.
  subscribe("http.client.response.finish", (event) => {
    const { request, response } =
      /** @type {{ request: ClientRequest, response: IncomingMessage }} */ (event);
    if (isToModel(request.method, request.host) && isRetried(response.statusCode))
      tell(`HTTP ${response.statusCode}`);
  });
  subscribe("http.client.request.error", (event) => {
    const { request, error } = /** @type {{ request: ClientRequest, error: Error }} */ (event);
    if (isToModel(request.method, request.host) && error.name !== "AbortError") tell(error.message);
  });
}

/**
 * OMP waits 250 ms for its MCP servers, and listens for late ones only once its session is built. Tools
 * that come in between are lost (can1357/oh-my-pi#6559), so none is asked for until the session starts.
 * @type {(omp: Omp) => void}
 */
function holdToolLists(omp) {
  // Each subagent imports this file anew, and shares the main agent's servers.
  if ("proseHoldsToolLists" in globalThis) return;
  const { fetch } = globalThis;
  const started = new Promise((resolve) => omp.on("session_start", resolve));
  /** @type {(url: string, init?: RequestInit) => Promise<Response>} */
  const fetchInTurn = async (url, init) => {
    if (typeof init?.body === "string" && init.body.includes('"method":"tools/list"'))
      await started;
    return fetch(url, init);
  };
  Object.assign(globalThis, {
    fetch: Object.assign(fetchInTurn, fetch),
    proseHoldsToolLists: true,
  });
}

/**
 * OMP 19 would pay for seven or more test questions in every run, to learn how a model or a server
 * that it does not know reasons. This leaves such a model as OMP 18 has it.
 * @type {(session: Session) => void}
 */
function skipReasoningProbe({ model }) {
  if (model?.thinking?.unverified) Object.assign(model, { thinking: undefined, reasoning: false });
  delete model?.thinking?.dialectUnverified;
}

/** @type {(omp: Omp) => void} */
export default function extension(omp) {
  holdToolLists(omp);
  // OMP replaces its model whenever a list of models comes in.
  omp.on("context", (_, session) => skipReasoningProbe(session));
  omp.on("session_start", (_, session) => {
    skipReasoningProbe(session);
    // Subagents load this too, in the same process.
    if (!session.hasUI) return;
    watchRequests(session);
    omp.logger.registerLogSink(({ message }) => {
      const stop = /unhandled stop reason: (.*)/.exec(message)?.[1];
      if (stop) session.ui.setStatus("prose.stop", stop);
    });
  });
}
