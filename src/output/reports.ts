// The reports of commands that start no model, for a person.
import type {
  DoctorReport,
  DryRunReport,
  Explanation,
  HarnessStatus,
} from "../contract/reports.ts";
import type { Problem } from "../contract/result.ts";
import { describeProblem } from "./print.ts";
import { alignColumns } from "./text.ts";

function describeFindings(
  warnings: DryRunReport["warnings"],
  problems: readonly Problem[],
): string[] {
  return [
    ...warnings.map(({ message }) => `Warning: ${message}`),
    ...problems.flatMap((problem) => ["", ...describeProblem(problem)]),
  ];
}

export function describeDryRun(report: DryRunReport): string[] {
  const { selection, auth, languageImage, blockingError, nativeConfiguration: native } = report;
  return [
    ...alignColumns([
      ["Harness", `${selection.harness} (${selection.runtimeVersion ?? "no version found"})`],
      ["Model", selection.model ?? "the harness's default"],
      [
        "Credential",
        `${auth.profile ?? "none"}${auth.providerUrl ? ` at ${auth.providerUrl}` : ""}`,
      ],
      ...(blockingError
        ? []
        : [["Kernel", `${languageImage.version} as ${report.prompt.placement}`]]),
      ...(report.library ? [["Library", report.library.origin]] : []),
      ["Workspace", [report.cwd, ...(native?.additionalDirectories ?? [])].join(", ")],
      ...(native ? [["Tools", native.toolsRequested.join(", ")]] : []),
      ["Status", `${report.readiness}; no model was started`],
    ]),
    ...describeFindings(report.warnings, blockingError ? [blockingError] : []),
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

export function describeDoctor(report: DoctorReport): string[] {
  const { runner, build, image } = report;
  return [
    ...alignColumns([
      ["Runner", `prose ${runner.version} (${build.profile}, ${runner.commit})`],
      [
        "Kernel",
        report.imageSource ? "retrieved on each run, unless --kernel names one" : image.version,
      ],
      ["Workspace", report.cwd],
      ["Harness", report.selectedHarness],
      ["Credential", `${report.selectedAuthProfile ?? "none"} (${report.selectedAuthReadiness})`],
      ["Status", report.ready ? "ready" : "not ready"],
    ]),
    "",
    ...describeHarnesses(report.harnesses, report.selectedHarness),
    ...describeFindings(report.warnings, report.problems),
  ];
}
