// What is known about an installed harness, from its version up to its admission.
import type { Environment } from "../../contract/runner.ts";
import type { Captured } from "../../process/guardian-protocol.ts";

export interface Version {
  version: string;
  /** As the harness printed it. */
  versionLine: string;
}

export interface Installed extends Version {
  executable: string;
}

export interface Admitted extends Installed {
  grounds: "listed" | "locally-qualified" | "attempted";
}

/** Asks a program a question. It gets no HOME and no credential, unless `more` has them. */
export type Probe = (args: readonly string[], more?: Environment) => Promise<Captured>;

export interface AdmittedVersions {
  /** Run for real against the scripted model. */
  tested: readonly string[];
  /** Admitted because the earlier runner admitted them. */
  inherited?: readonly string[];
  /** Inherited too: every stable version in this range. */
  range?: string;
}
