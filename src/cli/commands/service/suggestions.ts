// The command that a script should try after a service error. None of them spends or changes a run.
import type { ErrorCode } from "../../../contract/error-table.ts";
import type { Problem } from "../../../contract/result.ts";

type Details = NonNullable<Problem["details"]>;
/** The words after `cli`. `path` names the command that failed. */
type Suggest = (details: Details, path: readonly string[]) => string[] | undefined;

const MODELS = ["model", "list"];
const STATUS = ["service", "status"];
const RUNS = ["run", "list"];
const LOGIN = ["auth", "login"];

/** By an error's `source` or `serviceCode`, the command that lists the right values. */
const LISTINGS: readonly [about: RegExp, words: string[]][] = [
  [/^(--model$|model_)/, MODELS],
  [/^(--environment|--runtime|invalid_environment)$/, STATUS],
  [/^(RUN|invalid_cursor)$/, RUNS],
];

function findListing({ source, serviceCode }: Details): string[] | undefined {
  return LISTINGS.find(([about]) => about.test(String(source ?? serviceCode)))?.[1];
}

function showRun({ runId }: Details): string[] | undefined {
  return typeof runId === "string" ? ["run", "show", runId] : undefined;
}

function findMissing(details: Details): string[] | undefined {
  const { kind } = Object(details.resource);
  if (kind === "file") return showRun(details);
  return kind === "run" ? RUNS : undefined;
}

const SUGGESTIONS: Readonly<Record<string, Suggest>> = {
  INVOCATION_INVALID: (details, path) => findListing(details) ?? [...path, "--help"],
  // A login is refused while the variable is set.
  SERVICE_AUTH_REQUIRED: ({ credentialSource }) =>
    credentialSource === "environment" ? ["auth", "status"] : LOGIN,
  DEVICE_AUTH_FAILED: () => LOGIN,
  DEVICE_AUTH_EXPIRED: () => LOGIN,
  SERVICE_BALANCE_INSUFFICIENT: () => ["wallet", "balance"],
  SERVICE_PREMIUM_MODEL_LOCKED: () => MODELS,
  SERVICE_REQUEST_REJECTED: findListing,
  SERVICE_RESOURCE_NOT_FOUND: findMissing,
  SERVICE_UNAVAILABLE: () => STATUS,
  SERVICE_WRITE_CONFLICT: showRun,
  HOSTED_RUN_CANCELLED: showRun,
} satisfies Partial<Record<ErrorCode, Suggest>>;

export function suggestCommand(
  { code, details = {} }: Problem,
  path: readonly string[],
): string[] | undefined {
  return SUGGESTIONS[code]?.(details, path);
}
