export interface DaemonQuirks {
  /** Replaces fields of the hello. */
  hello?: Record<string, unknown>;
  /** What it does when told to shut down. Default: answers and stops. */
  shutdown?: "refuse" | "stop-unanswered";
}

export interface Quirks {
  version?: string;
  daemon?: DaemonQuirks;
  /** Record types that reach the session file but not stdout, as when the client is behind. */
  drop?: string[];
  /** Of a subagent's updates, the last one does not reach stdout. */
  dropSubagentEnd?: boolean;
  /** It exits with this code after the first tool result. */
  crash?: number;
  /** It never exits at the end of its input. */
  linger?: boolean;
}
