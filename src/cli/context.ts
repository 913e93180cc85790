// What every command is given: its argv, variables and signals, its settings, and a way to print.
import { type Configuration, loadConfiguration } from "../config/load-configuration.ts";
import type { Retrieval } from "../contract/kernel.ts";
import type { Problem } from "../contract/result.ts";
import type { Environment, Interrupts } from "../contract/runner.ts";
import type { RawSetting } from "../contract/setting.ts";
import { general, type OutputMode } from "../contract/settings.ts";
import {
  canRedraw,
  chooseColor,
  printJson,
  printLines,
  printProblem,
  printStatus,
} from "../output/print.ts";
import { settingsTable } from "./options.ts";

export class Context {
  #loaded?: Configuration;

  constructor(
    /** Every word after `prose`. */
    readonly argv: readonly string[],
    readonly env: Environment,
    readonly interrupts: Interrupts,
    /** The output mode from argv and PROSE_OUTPUT; and from the config files, after `configure`. */
    public mode: OutputMode,
  ) {}

  /** The files are read again only for other flags, as when a job's `argv` names the harness. */
  async configure(flags: readonly RawSetting[]): Promise<Configuration> {
    if (this.#loaded && Bun.deepEquals(flags, this.#loaded.sources.flags)) return this.#loaded;
    this.#loaded = await loadConfiguration(settingsTable, flags, this.env);
    const { settings, job } = this.#loaded;
    if (job) (await import("./job.ts")).checkJob(job);
    this.mode = settings.get(general.output);
    const isColorChosen = settings.given.has(general.color.key);
    chooseColor(this.env, isColorChosen ? settings.get(general.color) : undefined);
    return this.#loaded;
  }

  /** A person is watching a terminal, on which lines can be redrawn. */
  get isLive(): boolean {
    return this.mode === "human" && canRedraw(this.env);
  }

  /** Shows how much of the library is retrieved, but only to a person at a terminal. */
  readonly onLibraryProgress: Retrieval["onLibraryProgress"] = (progress) => {
    if (!this.isLive) return;
    printStatus(
      progress && `Retrieving the kernel's library: ${progress.files} of ${progress.total} files`,
    );
  };

  /** One JSON object in the machine modes, and otherwise the lines. */
  print(report: object, lines: readonly string[]): void {
    if (this.mode === "human") printLines(lines);
    else printJson(report);
  }

  /** The bare error in the machine modes, and otherwise its lines on stderr. */
  fail(problem: Problem): void {
    if (this.mode === "human") printProblem(problem);
    else printJson(problem);
  }
}
