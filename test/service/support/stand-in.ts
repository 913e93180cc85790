// A stand-in for the hosted service: real TLS on loopback, with runs, sessions and a wallet.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { makeCertificates } from "../../support/test-ca.ts";
import { Exchange } from "./exchange.ts";
import { Run } from "./run.ts";

export const KEY = `rr_test_${"0123456789abcdef".repeat(2)}`;
export const PRODUCTION_HOST = "run-prose-production.openprose.workers.dev";
const HOLD_CENTS = 102;
const REVISIONS = [
  { owner: "acme", slug: "digest", rev: 2, rev_id: "b".repeat(16), commit_id: "d".repeat(16) },
  { owner: "acme", slug: "digest", rev: 1, rev_id: "a".repeat(16), commit_id: "c".repeat(16) },
];

const MODELS = { models: ["swift-1", "deep-2.5"], default_model: "swift-1" };
const CATALOG = [
  { id: "swift-1", status: "available", summary: "Quick", internal: "dropped" },
  { id: "grand-3", status: "paid_top_up", tier: "premium", summary: "Large" },
  { id: "old-0", status: "deprecated", successor: "swift-1" },
  { id: "quiet-1", status: "hidden" },
  { id: "Not An Id", status: "available" },
];

let issued: { ca: string; tls: object } | undefined;

function certificates() {
  if (issued) return issued;
  const directory = mkdtempSync(join(tmpdir(), "pt-ca-"));
  const { caFile, tls } = makeCertificates(directory, ["localhost", PRODUCTION_HOST]);
  issued = { ca: readFileSync(caFile, "utf8"), tls };
  rmSync(directory, { recursive: true });
  return issued;
}

type Handler = (exchange: Exchange) => unknown;

export class StandIn {
  readonly ca = certificates().ca;
  readonly requests: Exchange[] = [];
  readonly runs: Run[] = [];
  availableCents = 1000;
  /** What a submitted run does. */
  program = (run: Run): unknown => run.say("Hello, ").say("world").end();
  /** The answers to a login's polls, in turn. */
  polls: object[] = [{ status: "complete", api_key: KEY }];
  grant = {
    device_code: "device-secret",
    user_code: "WXYZ-1234",
    verification_uri: "https://github.com/login/device",
    expires_in: 900,
    interval: 1,
  };
  readonly #faults: [route: string, handler: Handler][] = [];
  readonly #server = createServer(certificates().tls, async (request, response) => {
    const body = Buffer.concat(await Array.fromAsync(request)).toString();
    const exchange = new Exchange(request.method, request.url, request.headers, body, response);
    this.requests.push(exchange);
    const index = this.#faults.findIndex(([route]) => route === exchange.route);
    if (index < 0) this.answer(exchange);
    else this.#faults.splice(index, 1)[0][1](exchange);
  });

  async listen() {
    await new Promise((resolve) => this.#server.listen(0, "127.0.0.1", resolve));
    return this;
  }

  get port(): number {
    return this.#server.address().port;
  }

  get origin() {
    return `https://127.0.0.1:${this.port}`;
  }

  get routes() {
    return this.requests.map(({ route }) => route);
  }

  /** Handles the next request to this route in place of the service. */
  once(route: string, handler: Handler) {
    this.#faults.push([route, handler]);
  }

  /** Starts, and charges for, a run. */
  start(session?: string) {
    const run = new Run(session).emit("status", { status: "running" });
    this.runs.push(run);
    this.availableCents -= HOLD_CENTS;
    return run;
  }

  /** A run that ended before the test began. */
  ended(files: Run["files"] = {}, fields: object = {}) {
    return Object.assign(this.start(), { files }).end(fields);
  }

  answer(exchange: Exchange) {
    const open = this.#openRoutes()[exchange.route];
    if (open) return open(exchange);
    if (exchange.headers.authorization !== `Bearer ${KEY}`) {
      return exchange.reply({ error: "Invalid API key." }, 403);
    }
    const keyed = this.#keyedRoutes()[exchange.route];
    if (keyed) return keyed(exchange);
    const [, kind, id, verb, ...path] = exchange.url.pathname.split("/").map(decodeURIComponent);
    const run = this.runs.find((one) => one.id === id);
    if (kind === "runs" && run?.record) {
      if (!verb) return exchange.reply(run.record);
      return exchange.reply(run.files[path.join("/")], 200, { "Content-Type": "text/plain" });
    }
    if (kind === "run" && run?.session === exchange.query("session")) {
      return this.#control(run, verb, exchange);
    }
    exchange.reply({ error: "Not found." }, 404);
  }

  [Symbol.dispose]() {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  #openRoutes(): Record<string, Handler> {
    const environments = { available: ["builtin", "linux"], default: "builtin" };
    const health = { status: "ok", ...MODELS, environments, runtimes: { available: ["standard"] } };
    const hold = { hold_usd: "1.02", ttl_seconds: 900 };
    return {
      "GET /health": (x) => x.reply({ ...health, build: "dropped" }),
      "GET /run/quote": (x) => x.reply({ hold, pricing_policy_id: "p1", note: "An estimate." }),
      "POST /auth/device": (x) => x.reply(this.grant),
      "POST /auth/device/poll": (x) => x.reply(this.polls.shift() ?? { status: "pending" }),
    };
  }

  #keyedRoutes(): Record<string, Handler> {
    const organizations = [
      { id: "1", slug: "other", name: "Other" },
      { id: "2", slug: "acme", name: "Acme", role: "admin", default: true },
    ];
    return {
      "GET /organizations": (x) => x.reply({ organizations, login: "test-user" }),
      "GET /models": (x) => x.reply({ ...MODELS, catalog: CATALOG }),
      "GET /wallet/balance": (x) => x.reply({ balance: this.#balance(), customer_id: "cus_x" }),
      "GET /programs/digest/revisions": (x) => x.reply({ revisions: REVISIONS }),
      "GET /p/acme/digest": (x) => x.reply({ program: REVISIONS[0] }),
      "GET /runs": (x) => this.#list(x),
      "POST /run": (x) => this.#submit(x),
    };
  }

  #balance() {
    const cents = {
      available: this.availableCents,
      posted: 1000,
      reserved: 1000 - this.availableCents,
    };
    return Object.fromEntries(
      Object.entries(cents).flatMap(([name, amount]) => [
        [`${name}_cents`, amount],
        [`${name}_dollars`, (amount / 100).toFixed(2)],
      ]),
    );
  }

  #list(exchange: Exchange) {
    const records = this.runs.flatMap(({ record }) => record ?? []).reverse();
    const from = Number(exchange.query("before")?.replace("page +", "") ?? 0);
    const to = from + Number(exchange.query("limit"));
    const next_before = to < records.length ? `page +${to}` : undefined;
    exchange.reply({ runs: records.slice(from, to), next_before });
  }

  #submit(exchange: Exchange) {
    const session = exchange.query("session");
    const earlier = this.runs.find((run) => run.session === session);
    if (earlier) {
      return exchange.reply({ error: "This session already has a run.", run_id: earlier.id }, 409);
    }
    if (this.availableCents < HOLD_CENTS) {
      return exchange.reply({ error: "Empty.", code: "wallet_exhausted" }, 402);
    }
    const run = this.start(session);
    run.stream(exchange);
    this.program(run);
  }

  #control(run: Run, verb: string, exchange: Exchange) {
    if (verb === "events") return run.stream(exchange, Number(exchange.query("after")));
    if (run.record) {
      const error = verb === "input" ? "is no longer accepting instructions" : "has already ended";
      return exchange.reply({ error: `This run ${error}.` }, 409);
    }
    if (verb === "cancel") {
      run.end({ status: "error", cancelled: true, error: "Stopped by the user." });
      return exchange.reply({ status: "cancelling" });
    }
    const { id, text } = JSON.parse(exchange.body);
    run.instructions.set(id, text);
    exchange.reply({ id, status: "queued" });
  }
}
