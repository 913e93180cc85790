// What prose itself has to say to a person: one line each, on stderr.
import { type ConsolaInstance, createConsola, LogLevels, type LogObject } from "consola/core";
import { paint } from "./print.ts";
import { stderr } from "./sink.ts";
import { escapeControls } from "./text.ts";

export interface NoticeOptions {
  /** Show tool activity and the closing line. */
  progress?: boolean;
  verbose?: boolean;
  write?(line: string): void;
}

export type Notices = Pick<ConsolaInstance, "warn" | "info" | "debug">;

export function createNotices(options: NoticeOptions = {}): Notices {
  const { progress, verbose, write = (line) => stderr.write(line) } = options;
  const log = ({ type, args }: LogObject): void => {
    // Only line breaks and tabs fold: runs of spaces indent a subagent's calls.
    const folded = args.join(" ").replace(/\s*[^\S ]\s*/g, " ");
    const text = escapeControls(folded.trim());
    const line =
      type === "warn" ? paint("warning", `prose: warning: ${text}`) : paint("quiet", text);
    write(`${line}\n`);
  };
  const level = verbose ? LogLevels.debug : progress ? LogLevels.info : LogLevels.warn;
  // Consola would fold repeats into one line, but each denial must be seen.
  return createConsola({ level, throttle: 0, reporters: [{ log }] });
}
