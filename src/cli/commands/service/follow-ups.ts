// The commands that we offer as a next step, each as an argv without `prose`.
import type { ErrorDetails } from "../../../contract/errors.ts";
import type { Problem } from "../../../contract/result.ts";
import type { OutputMode } from "../../../contract/settings.ts";
import type { Call } from "../../command.ts";

export function repeatOutputOption(mode: OutputMode): string[] {
  return mode === "human" ? [] : ["--output", mode];
}

export function buildFollowUp(call: Call, ...words: string[]): string[] {
  return [...repeatOutputOption(call.context.mode), "cli", ...words];
}

/** The argv as it was typed, with those of these options that it lacks. `true` is a switch. */
export function addOptions(call: Call, options: Record<string, string | true>): string[] {
  const { argv } = call.context;
  const added = Object.entries(options)
    .filter(([name]) => !call.has(name))
    .flatMap(([name, value]) => (value === true ? [`--${name}`] : [`--${name}`, value]));
  return argv.toSpliced(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...added);
}

/** Like `addOptions`, but with --output spelled out, in case a variable chose the mode. */
export function repeatWith(call: Call, options: Record<string, string | true>): string[] {
  const argv = addOptions(call, options);
  return argv[0] === "--output" ? argv : [...repeatOutputOption(call.context.mode), ...argv];
}

export function amend(problem: Problem, { action, ...details }: ErrorDetails): Problem {
  return {
    ...problem,
    action: action ?? problem.action,
    details: { ...problem.details, ...details },
  };
}

/** Whether the service may have acted on the request in spite of this failure. */
export function leavesDoubt({ code, boundary }: Problem): boolean {
  return code === "SERVICE_UNAVAILABLE" || code === "CANCELLED" || boundary === "protocol";
}
