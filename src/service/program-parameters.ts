// Checks the inputs against the program's Parameters section, before a run is paid for.
import { RunnerError } from "../contract/errors.ts";

const FENCE = /^\s*(```|~~~)/;
const HEADING = /^ {0,3}#{1,6}\s/;
const PARAMETERS_HEADING = /^[ #]+parameters[\s#:]*$/i;
const BULLET = /^(\s*)[-*+]\s+[*_]*`([^`]+)`(.*)/;

function findParameterLines(program: string): string[] {
  let fenced = false;
  let inSection = false;
  return program.split(/\r\n?|\n/).filter((line) => {
    if (FENCE.test(line)) fenced = !fenced;
    if (!fenced && HEADING.test(line)) inSection = PARAMETERS_HEADING.test(line);
    return inSection && !fenced;
  });
}

/** Maps each parameter's name to whether it is required. */
export function parseParameters(program: string): Map<string, boolean> {
  const bullets = findParameterLines(program).flatMap((line) => {
    const [, indent = "", name, rest = ""] = BULLET.exec(line) ?? [];
    return name ? [{ depth: indent.length, name, required: !/\boptional\b/i.test(rest) }] : [];
  });
  // A nested bullet describes the parameter above it.
  const outermost = bullets.filter(({ depth }) => depth === bullets[0]?.depth);
  return new Map(outermost.map(({ name, required }) => [name, required]));
}

export function checkParameters(program: string, inputs: ReadonlyMap<string, string>): void {
  const declared = parseParameters(program);
  if (declared.size === 0) return;
  const names = [...declared.keys()];
  const unknown = [...inputs.keys()].filter((name) => !declared.has(name));
  if (unknown.length > 0) {
    throw new RunnerError("INVOCATION_INVALID", {
      reason: `The program has no parameter ${unknown.join(", ")}.`,
      action: `Give only its parameters: ${names.join(", ")}.`,
    });
  }
  const missing = names.filter((name) => declared.get(name) && !inputs.has(name));
  if (missing.length > 0) {
    throw new RunnerError("INVOCATION_INVALID", {
      reason: `The program needs a value for ${missing.join(", ")}.`,
      action: `Add ${missing.map((name) => `--input ${name}=VALUE`).join(" ")}.`,
    });
  }
}
