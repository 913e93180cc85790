// What the steps of an attempt are given.
import type { Guardian } from "../../process/guardian.ts";
import type { Budget } from "../budget.ts";
import type { AttemptName } from "../names.ts";
import type { ReadyPair, Surroundings } from "../plan/preflight.ts";
import type { MatrixProgress } from "../progress.ts";
import type { WorkSite } from "./work-site.ts";

export interface Attempt extends AttemptName {
  pair: ReadyPair;
}

/** What the attempts of one command share. */
export interface SharedByAttempts extends Pick<Surroundings, "env" | "interrupts" | "out"> {
  /** What a sandbox must not show. */
  hidden: readonly string[];
  retries: number;
  parallel: boolean;
  budget: Budget;
  progress: MatrixProgress;
  keeper: Guardian;
}

export interface Step extends SharedByAttempts {
  attempt: Attempt;
  site: WorkSite;
  /** The attempt's own, among the results. */
  directory: string;
}
