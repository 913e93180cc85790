// What the runner knows about a harness without loading its adapter.

import type { Placement } from "../contract/kernel.ts";
import type { HarnessStatus } from "../contract/reports.ts";
import type { RunResult } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import type { AccessLevel, Settings, SettingsScope } from "../contract/setting.ts";
import type { Adapter } from "./adapter.ts";
import type { AuthProfile } from "./auth/profile.ts";
import type { AdmittedVersions, Probe } from "./install/versions.ts";
import type { RehearsalNotes } from "./rehearsal-notes.ts";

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
interface Prerequisite {
  executable: string;
  versionRange: string;
  installCommand: string;
}

export interface Harness extends HarnessIdentity {
  placement: Placement;
  /** The levels of `--access` that the harness can keep without our sandbox. With none, it has no permission modes. */
  keeps: readonly AccessLevel[];
  /** The harness drops blank lines and padding from the kernel, and no option stops it. */
  respacesKernel?: boolean;
  executable: string;
  /** Finds the executable in a place of its own. Tried before PATH. */
  locate?(): string | undefined;
  /** Default: `--version`. */
  versionArguments?: readonly string[];
  /** Matches the line that names the version, and captures the version. */
  versionLine: RegExp;
  /** The versions that a run admits, on Linux and macOS alike. */
  versions: AdmittedVersions;
  /** Variables that send what a probe writes to a throwaway directory, so that it leaves nothing. */
  divertProbe?(throwaway: string, env: Environment): Environment;
  /** Start the harness in the private directory: its runtime would load code from the workspace. */
  startsOutsideWorkspace?: boolean;
  /** Where in the private directory the harness keeps a conversation, if it cannot be told. Default: `history`. */
  historyPath?: string;
  installCommand: string;
  prerequisites?: readonly Prerequisite[];
  /** Whether the user asked to attempt a version outside `versions`, and it looks usable. */
  attemptsUnlisted?(harness: Harness, settings: Settings, probe: Probe): Promise<boolean>;
  authProfiles: readonly AuthProfile[];
  defaultAuthProfile?(env: Environment): string;
  /** Names that would change who pays, beyond the chosen profile's. `--pass-env` refuses them. */
  reservedVariables: RegExp;
  /** These variables are passed when set: they tune the harness, and hold no credential or route. */
  tuningVariables?: readonly string[];
  /**
   * The variables that would choose the harness's model or route outside `prose`, so that a run warns of them.
   * They are listed under `all`, or the id of the auth profile that they concern. A final `*` stands for a family.
   */
  ignoredVariables?: Readonly<Record<string, readonly string[]>>;
  /** The harness chooses a provider's dialect by searching the URL, as for `deepseek.com`, so the meter's URL holds the provider's. */
  searchesProviderUrl?: boolean;
  /** The harness's records cannot be trusted for a verdict or for usage, so it never runs without the meter. */
  needsMeter?: boolean;
  /** The proxy variable that the harness takes when that of the URL's scheme is not set. */
  fallbackProxy?: "HTTP_PROXY" | "ALL_PROXY";
  /** The hosts that the harness calls unasked, as `--allow-host` writes them. To refuse one is a denial only if a failed call names it. */
  backgroundHosts?: readonly string[];
  /** Whether this version must use the bubblewrap that it ships, to nest in our sandbox. */
  needsOwnBubblewrap?(version: string): boolean;
  /** If false, silence is normal while the model writes, and there is no default idle timeout. */
  streamsPartialOutput: boolean;
  /** The options that let the agent edit the workspace where no sandbox can start. */
  optionsWithoutSandbox?: readonly string[];
  rehearsal?: RehearsalNotes;
  loadAdapter(): Promise<Adapter>;
}

export function toAdapterId({ family, transport }: HarnessIdentity): string {
  return `${family}/${transport}`;
}

export function describeBilling({ runtime }: HarnessIdentity): RunResult["billing"] {
  return runtime === "hosted-runtime"
    ? { owner: "openprose", authCategory: "openprose-account" }
    : { owner: "user-provider", authCategory: "harness-managed" };
}
