// What prose itself has to say to a person: one line each, on stderr.
import { type ConsolaInstance, createConsola, type LogObject } from "consola/core";
import { stderr } from "./sink.ts";
import { escapeControls, toOneLine } from "./text.ts";

const WARNINGS_ONLY = 1;
const PROGRESS = 3;
const EVERYTHING = 4;
const [YELLOW, DIM, RESET] = ["\x1b[33m", "\x1b[2m", "\x1b[0m"];

export interface NoticeOptions {
  /** Show tool activity and the closing line. */
  progress?: boolean;
  verbose?: boolean;
  color?: boolean;
}

export type Notices = Pick<ConsolaInstance, "warn" | "info" | "debug">;

export function createNotices({ progress, verbose, color }: NoticeOptions = {}): Notices {
  const log = ({ type, args }: LogObject): void => {
    const text = escapeControls(toOneLine(args.join(" ")));
    const [line, shade] = type === "warn" ? [`prose: warning: ${text}`, YELLOW] : [text, DIM];
    stderr.write(color ? `${shade}${line}${RESET}\n` : `${line}\n`);
  };
  const level = progress ? PROGRESS : WARNINGS_ONLY;
  // Consola would fold repeats into one line, but each denial must be seen.
  return createConsola({ level: verbose ? EVERYTHING : level, throttle: 0, reporters: [{ log }] });
}
