import type { Problem } from "./result.ts";

/** The type of the error with which the meter answers when it cannot reach the provider. */
export const CONNECTION_ERROR = "connection_error";

/** An HTTP error, or with the status 200 an error in mid-stream. */
export interface Refusal {
  kind: "refused";
  status: number;
  body: string;
  headers?: Headers;
  /** As the request named it. */
  model?: string;
}

/** What the meter sees of one request to a model: that it goes out, and how its reply ends. */
export type Exchange =
  | { kind: "asked" }
  | Refusal
  /** Without a stop reason, the reply broke off. */
  | {
      kind: "answered";
      stopReason: string | undefined;
      /** The stream came to its proper end, though the server may have named no stop reason. */
      isComplete: boolean;
      model: { asked: string; answered: string };
    };

export type ReplyEnd = Exclude<Exchange, { kind: "asked" }>;

/** What the meter tells a run of its provider's health. */
export type ProviderEvent =
  | { kind: "provider.answered" }
  | { kind: "provider.refused"; failure: Problem; isMainModel: boolean };
