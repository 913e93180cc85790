/** How this build names itself in results and reports. */
export const runner = {
  name: "bun",
  version: OPENPROSE_BUILD_VERSION,
  commit: OPENPROSE_BUILD_COMMIT,
} as const;

/** What `--version` prints. */
export const VERSION_LINE = `prose ${OPENPROSE_BUILD_VERSION} (bun)`;

/** Set for every harness, so that a run inside a run is refused. */
export const RECURSION_VARIABLE = "OPENPROSE_RECURSION_TOKEN";

export type Environment = Readonly<Record<string, string | undefined>>;

/** The first interrupt asks for an orderly stop; the second skips the grace period. */
export interface Interrupts {
  stop: AbortSignal;
  kill: AbortSignal;
}
