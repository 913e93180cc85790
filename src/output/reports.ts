// The reports of commands that start no model, for a person.
import type {
  AuthReadiness,
  DoctorReport,
  DryRunReport,
  Explanation,
  HarnessStatus,
} from "../contract/reports.ts";
import type { Problem, ReportFields, Try } from "../contract/result.ts";
import { describeProblem } from "./print.ts";
import { alignColumns } from "./text.ts";
import { nameModel } from "./tries.ts";

/** What is wrong, to go first: each problem, then the warnings, and a blank line after each part. */
function describeFindings(
  { warnings }: DryRunReport | DoctorReport,
  problems: Problem[],
): string[] {
  return [
    ...problems.flatMap((problem) => [`Error: ${describeProblem(problem).join("\n")}`, ""]),
    ...warnings.map(({ message }) => `Warning: ${message}`),
    ...(warnings.length > 0 ? [""] : []),
  ];
}

function describeEnclosure({ metered, sandbox }: ReportFields): string[][] {
  const allowed = [...(sandbox?.allowHosts ?? []), ...(sandbox?.allowRead ?? [])].join(", ");
  return [
    ...(metered ? [["Meter", "on"]] : []),
    ...(sandbox ? [["Sandbox", allowed ? `on, allowing ${allowed}` : "on"]] : []),
  ];
}

function namePayer({ profile, providerUrl }: Try["payer"]): string {
  return `${profile ?? "none"}${providerUrl ? ` at ${providerUrl}` : ""}`;
}

export function describeDryRun(report: DryRunReport): string[] {
  const { selection, auth, languageImage, prompt, blockingError } = report;
  const { fallbacks = [], nativeConfiguration: native } = report;
  return [
    ...describeFindings(report, blockingError ? [blockingError] : []),
    ...alignColumns([
      ["Harness", `${selection.harness} (${selection.runtimeVersion ?? "no version found"})`],
      ["Model", selection.model ?? "the harness's default"],
      ["Credential", namePayer(auth)],
      ...fallbacks.map((one) => ["Fallback", `${nameModel(one)}, paid by ${namePayer(one.payer)}`]),
      ...(blockingError ? [] : [["Kernel", `${languageImage.version} as ${prompt.placement}`]]),
      ...(report.library ? [["Library", report.library.origin]] : []),
      ["Workspace", [report.cwd, ...(native?.additionalDirectories ?? [])].join(", ")],
      ...(native ? [["Tools", native.toolsRequested.join(", ")]] : []),
      ...describeEnclosure(report),
      ["Status", `${report.readiness}; no model was started`],
    ]),
  ];
}

export function describeExplanation(explanation: Explanation): string[] {
  const { cwd, values, projectConfigPath, userConfigPath } = explanation;
  const rows = Object.entries({ cwd, ...values }).map(([key, { value, source }]) => [
    key,
    typeof value === "string" ? value : JSON.stringify(value),
    `${source.kind} (${source.location})`,
  ]);
  return [
    ...alignColumns([["SETTING", "VALUE", "SOURCE"], ...rows]),
    "",
    `Project file: ${projectConfigPath ?? "none"}`,
    `User file: ${userConfigPath}`,
  ];
}

export function describeHarnesses(harnesses: readonly HarnessStatus[], selected: string): string[] {
  const rows = harnesses.map(({ id, availability, detectedVersion }) => [
    `${id === selected ? "*" : " "} ${id}`,
    availability,
    detectedVersion ?? "",
  ]);
  return alignColumns([["  HARNESS", "STATUS", "VERSION"], ...rows]);
}

const READINESS: Readonly<Record<AuthReadiness, string>> = {
  ready: " (present)",
  required: " (missing)",
  unknown: " (not checked)",
  "not-applicable": "",
};

export function describeDoctor(report: DoctorReport): string[] {
  const { runner, image, configuration, selectedAuthProfile, selectedAuthReadiness } = report;
  const usualKernel = report.imageSource
    ? "the published one, retrieved on each run"
    : image.version;
  return [
    ...describeFindings(report, report.problems),
    ...alignColumns([
      ["Status", report.ready ? "ready" : "not ready"],
      ["Runner", `prose ${runner.version}`],
      ["Kernel", String(configuration.values.kernel?.value ?? usualKernel)],
      ["Workspace", report.cwd],
      ...describeEnclosure(report),
      ["Harness", report.selectedHarness],
      ["Credential", (selectedAuthProfile ?? "none") + READINESS[selectedAuthReadiness]],
    ]),
    "",
    ...describeHarnesses(report.harnesses, report.selectedHarness),
  ];
}
