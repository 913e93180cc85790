// Nothing prompts. A request that spends or changes anything needs --yes.

import { RunnerError } from "../../../contract/errors.ts";
import { sha256 } from "../../../platform/digest.ts";
import { proseCommand } from "../../../platform/shell-words.ts";
import type { ServiceRequest } from "../../../service/request.ts";
import type { Quote } from "../../../service/wallet.ts";
import type { Call } from "../../command.ts";
import { addOptions } from "./follow-ups.ts";
import type { ServiceCall } from "./service-command.ts";

export const confirmationArgs = {
  yes: { type: "boolean", description: "Send the request" },
  preview: { type: "boolean", description: "Show the request without sending it, even with --yes" },
} as const;

export interface PlannedRequest {
  request: ServiceRequest;
  description: string;
  effect: "money" | "write";
  summary?: object;
  quote?: Pick<Quote, "hold">;
}

export function isConfirmed(call: Call): boolean {
  return call.has("yes") && !call.has("preview");
}

/** Ends a command that is not confirmed: with its preview, or with the error that asks for --yes. */
export function withhold(
  { call, report }: ServiceCall,
  { request, ...plan }: PlannedRequest,
): number {
  const { method, body } = request;
  const plannedRequest = {
    operation: report.operation,
    method,
    bodySha256: body ? sha256(body) : null,
    bodyBytes: body ? Buffer.byteLength(body) : null,
    ...plan,
  };
  const hold = plan.quote ? ` It holds $${plan.quote.hold.hold_usd} of the wallet.` : "";
  const reason = plan.description + hold;
  if (call.has("preview")) {
    const summary = Object.entries(plan.summary ?? {}).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}: ${value}`,
    );
    const sent = body ? `body: ${plannedRequest.bodyBytes} bytes, SHA-256 ${sha256(body)}` : [];
    const lines = [reason, ...summary].concat(sent, "This is a preview: the request was not sent.");
    return report.succeed({ preview: true, plannedRequest }, lines);
  }
  const confirmArgv = addOptions(call, { yes: true });
  throw new RunnerError("CONFIRMATION_REQUIRED", {
    reason,
    plannedRequest,
    confirmArgv,
    previewArgv: addOptions(call, { preview: true }),
    action: `To go ahead, run: ${proseCommand(confirmArgv)}`,
  });
}
