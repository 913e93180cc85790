// What the meter sees of a run's requests, of which several may be under way. It adds up their bills, records
// the run's events, and ends a run that has no hope.
import type { Exchange, ProviderEvent, Refusal } from "../contract/exchange.ts";
import type { Problem, Warning } from "../contract/result.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { type Count, Ledger, type ModelUsage } from "../contract/usage.ts";
import type { WarningCode } from "../contract/warning-table.ts";
import type { HarnessEvent } from "../harness/adapter.ts";
import {
  classifyRefusal,
  describeFailingRequests,
  extractCause,
  replacePage,
} from "../harness/reading/failures.ts";
import { warningEvent } from "../harness/reading/steps.ts";
import { readClock } from "../platform/clock.ts";
import type { Redactor } from "../secrets/redaction.ts";
import type { Bill } from "../wire/wire.ts";
import { type Pricing, refuseUnpriced } from "./planning.ts";
import type { Prices } from "./prices.ts";

/** A silence of this length is the provider's fault, however long the run. */
const LONGEST_SILENCE_MS = 300_000;
const MAX_BLOCKED_WARNINGS = 10;

/** A key may be refused one model, such as a subagent's, and still serve the others. */
const ABOUT_A_MODEL =
  /\b(access|allowed|authori[sz]ed|permitted|permission)\b.{0,60}\bmodels?\b|\bmodel\b.{0,60}\bnot (allowed|permitted|available|enabled)/i;
const ABOUT_THE_KEY =
  /\bkey|api.?key|authentication|credential|account|organi[sz]ation|(access|auth|bearer).token/i;

/** What the meter needs of the run's recorder. */
export interface MeterRecorder {
  readonly state: { warnings: readonly Warning[]; metered?: Count };
  /** Hides the key in the provider's errors. */
  readonly redactor: Redactor;
  /** Once it aborts, the meter forwards no request. */
  readonly stopped: AbortSignal;
  /** Applied to the cause of each failure and retry. */
  reword(text: string): string;
  record(event: HarnessEvent | ({ kind: "usage.metered" } & Count) | ProviderEvent): void;
}

export interface RouteWatcher {
  /** Told of each request to the model. */
  readExchange(exchange: Exchange): void;
  /** Told of any bytes from the provider. */
  hear(): void;
}

function isHopeless({ status, body }: Refusal, { code }: Problem, hasServed: boolean): boolean {
  if (code !== "HARNESS_NEEDS_AUTH") return code === "HARNESS_NEEDS_CREDIT";
  if (ABOUT_A_MODEL.test(extractCause(body))) return false;
  if (status === 401 || ABOUT_THE_KEY.test(replacePage(body))) return true;
  // A page, or a 403 for a key that has served, may be a firewall's answer to one request.
  return status === 403 && !hasServed && replacePage(body) === body;
}

export class Traffic {
  watcher: RouteWatcher | undefined;
  /** When a model last said anything. */
  heardAt: number | undefined;
  /** The requests whose replies have not ended. */
  readonly requests = new Set<{ end(): void }>();
  readonly #ledger = new Ledger();
  readonly #blocked = new Set<string>();
  #refused: { failure: Problem; at: number } | undefined;
  /** A run's first request is its main agent's. */
  #firstModel: string | undefined;
  #busySince = 0;
  #isWhole = true;
  #hasPriceless = false;

  constructor(
    readonly recorder: MeterRecorder,
    private readonly prices: Prices,
    private readonly settings: Settings,
    private readonly pricing: Pricing,
  ) {}

  get hasCostCap(): boolean {
    return this.settings.get(general.maxCost) !== undefined;
  }

  add(request: { end(): void }, model: string): void {
    this.#firstModel ??= model;
    if (this.requests.size === 0) this.#busySince = readClock();
    this.requests.add(request);
    // This loads the price list, if the model needs it, while the provider works.
    this.prices.covers(model);
  }

  /** Replaces what this request had used before. */
  count(request: object, asked: string, bill: Bill): void {
    this.#ledger.update(request, this.prices.itemize(asked, bill));
    this.#report();
  }

  /** The request has ended. Returns a part of its usage that has no cost, if there is one. */
  settle(request: object): ModelUsage | undefined {
    const unpriced = this.#ledger.find(request).find(({ cost }) => cost === null);
    this.#hasPriceless ||= unpriced !== undefined;
    if (unpriced) this.#report();
    this.#ledger.settle(request);
    return unpriced;
  }

  /** The provider may bill more than is counted. */
  noteUncounted(): void {
    this.#isWhole = false;
    this.#report();
  }

  /** Under --max-cost, stops the run before it asks for a model that has no price. */
  requirePrice(model: string): void {
    if (!this.pricing.ownPrices?.test(model) && !this.prices.covers(model))
      this.fail(refuseUnpriced(model, this.settings).problem);
  }

  /** A whole reply came from a model that has no price. */
  noteMissingPrice(asked: string, answered: string): void {
    const message = `The meter has no price for ${answered}. --price ${answered}=IN,OUT gives it one.`;
    if (this.hasCostCap && !this.pricing.ownPrices?.test(asked))
      this.fail(refuseUnpriced(answered, this.settings).problem);
    else if (this.settings.get(general.prices).length > 0) this.#warnOnce("PRICE_UNKNOWN", message);
  }

  /** A reply stated no usage, or was cut off before it stated all. */
  noteMissingUsage(isComplete: boolean): void {
    const cap = [general.maxTokens, general.maxCost].find((row) => this.settings.get(row));
    if (isComplete && cap) {
      const reason = `The provider states no usage that can be read, so --${cap.flag} could never stop the run.`;
      const action = "Have the server report usage, or use --max-tool-calls or --timeout instead.";
      this.fail(this.settings.reject(cap, reason, action).problem);
    } else {
      const how = isComplete
        ? "stated no usage that can be read"
        : "was cut off before it stated all its usage";
      const message = `A reply ${how}, so the provider may bill more than is counted.`;
      this.#warnOnce("USAGE_MISSING", message);
    }
  }

  /** The meter has turned a request away. */
  noteBlocked(reason: string): void {
    if (this.#blocked.has(reason) || this.#blocked.size >= MAX_BLOCKED_WARNINGS) return;
    this.#blocked.add(reason);
    const message = `${reason} If the job needs that request, pass --no-meter.`;
    this.recorder.record(warningEvent("REQUEST_BLOCKED", message));
  }

  /** The end of a reply comes here before the harness sees it, and again if a later event changes it. */
  noteExchange(exchange: Exchange): void {
    if (exchange.kind === "refused") {
      const failure = classifyRefusal(exchange);
      this.#refused = { failure, at: readClock() };
      const hasServed = Boolean(this.recorder.state.metered?.byModel.length);
      const isMainModel = (exchange.model ?? this.#firstModel) === this.#firstModel;
      this.recorder.record({ kind: "provider.refused", failure, isMainModel });
      if (isHopeless(exchange, failure, hasServed)) this.fail(failure);
    }
    if (exchange.kind === "answered" && exchange.stopReason)
      this.recorder.record({ kind: "provider.answered" });
    this.watcher?.readExchange(exchange);
  }

  /** What kept the provider from answering, if that is why a limit of `limitMs` has run out. */
  explainWait(limitMs: number): string | undefined {
    const { heardAt } = this;
    const refused = this.#refused;
    if (refused?.failure.retryable && refused.at >= (heardAt ?? 0))
      return describeFailingRequests(refused.failure.details?.reason);
    if (this.requests.size === 0) return undefined;
    const silentMs = readClock() - Math.max(heardAt ?? 0, this.#busySince);
    const isLong = silentMs >= Math.min(limitMs / 2, LONGEST_SILENCE_MS);
    if (heardAt !== undefined && !isLong) return undefined;
    return `The provider had sent no answer for ${Math.round(silentMs / 1000)} s.`;
  }

  fail(failure: Problem): void {
    this.recorder.record({ kind: "run.failed", failure });
  }

  /** Records the run's total, before the harness sees the bytes that raised it. */
  #report(): void {
    const { byModel } = this.#ledger;
    // A gateway may state the cost of only some requests to a model, which its sum no longer shows.
    const hidesGap = this.#hasPriceless && byModel.every(({ cost }) => cost !== null);
    this.recorder.record({ kind: "usage.metered", byModel, isWhole: this.#isWhole && !hidesGap });
  }

  #warnOnce(code: WarningCode, message: string): void {
    if (!this.recorder.state.warnings.some((warning) => warning.code === code))
      this.recorder.record(warningEvent(code, message));
  }
}
