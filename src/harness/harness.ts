// What the runner knows about a harness without loading its adapter.
import type { Placement } from "../contract/kernel.ts";
import type { HarnessStatus } from "../contract/reports.ts";
import type { Environment } from "../contract/runner.ts";
import type { Settings, SettingsScope } from "../contract/setting.ts";
import type { Adapter } from "./adapter.ts";
import type { Probe } from "./probe.ts";

/** One way to pay. A run has exactly one. */
export interface AuthProfile {
  id: string;
  /** A login lives in the harness's own store; a key comes from variables. */
  route: "login" | "key";
  /** Alternatives, each a set of variables. The first complete set is passed, and no other. */
  needs?: readonly (readonly string[])[];
  /** Passed when set. A final `*` stands for a family of names. */
  passes?: readonly string[];
  /** Present if `--provider-url` applies; `variable` is the user's own default for it. */
  providerUrl?: { variable?: string };
  /** Arguments that make the harness exit 0 if it is logged in. Only the doctor asks. */
  loginCheck?: readonly string[];
}

export interface HarnessIdentity extends SettingsScope {
  /** What `--harness` takes. */
  id: string;
  transport: string;
  runtime: HarnessStatus["runtime"];
  placement: Placement | null;
  /** How well ambient instructions and settings are kept out. */
  isolation: "strict" | "partial" | "unsupported";
}

/** A program that the harness runs on, such as Bun. */
export interface Prerequisite {
  executable: string;
  versionRange: string;
  installCommand: string;
}

export interface Harness extends HarnessIdentity {
  placement: Placement;
  /** It drops blank lines and padding from the kernel, and no option stops it. */
  respacesKernel?: boolean;
  executable: string;
  /** Tried before PATH. */
  locate?(): string | undefined;
  /** Default: `--version`. */
  versionArguments?: readonly string[];
  /** Matches the line that names the version, and captures the version. */
  versionLine: RegExp;
  /** Variables that a probe gets set to a throwaway directory, so that it leaves nothing. */
  probeDirectories?: readonly string[];
  /** Start it in the private directory: its runtime would load code from the workspace. */
  startsOutsideWorkspace?: boolean;
  installCommand: string;
  prerequisites?: readonly Prerequisite[];
  /** Whether the user asked to attempt a version outside the table, and it looks usable. */
  attemptsUnlisted?(settings: Settings, probe: Probe): Promise<boolean>;
  authProfiles: readonly AuthProfile[];
  defaultAuthProfile?(env: Environment): string;
  /** Names that would change who pays, beyond the chosen profile's. `--pass-env` refuses them. */
  reservedVariables: RegExp;
  /** If not, silence is normal while the model writes, and there is no default idle timeout. */
  streamsPartialOutput: boolean;
  /** Options of `cli harness use` that let a program write files. Absent if we cannot guess. */
  suggestedOptions?: readonly string[];
  /** Settings, by key, with which `cli harness qualify` can run any command on a scripted model. */
  rehearsal?: Readonly<Record<string, string | readonly string[]>>;
  loadAdapter(): Promise<Adapter>;
}

export function adapterId({ family, transport }: HarnessIdentity): string {
  return `${family}/${transport}`;
}

export function billingOf({ runtime }: HarnessIdentity): { owner: string; authCategory: string } {
  return runtime === "hosted-runtime"
    ? { owner: "openprose", authCategory: "openprose-account" }
    : { owner: "user-provider", authCategory: "harness-managed" };
}
