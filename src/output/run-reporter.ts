import type { Reporter, RunEvent } from "../contract/events.ts";
import type { RunResult } from "../contract/result.ts";
import type { OutputMode } from "../contract/settings.ts";
import { createNotices, type NoticeOptions, type Notices } from "./notices.ts";
import { stderr, stdout } from "./sink.ts";
import { escapeControls, formatDollars, formatSeconds, pluralize } from "./text.ts";

function summarizeRun({ timing, tools, usage, error }: RunResult): string {
  const parts = [
    `${error ? "Failed after" : "Finished in"} ${formatSeconds(timing.durationMs)}`,
    pluralize(tools.calls, "tool call"),
  ];
  if (usage.status === "authoritative") {
    parts.push(`${usage.totalTokens} tokens`);
    if (usage.cost !== null) parts.push(formatDollars(usage.cost));
  }
  return parts.join(", ");
}

function tellPerson(event: RunEvent, notices: () => Notices, elapsed: () => string): void {
  switch (event.kind) {
    case "harness.started":
      notices().debug(`${elapsed()} started ${event.harness}: ${event.harnessVersion}`);
      break;
    case "tool.started":
      notices().info(`${elapsed()} ${event.tool} ${event.summary}`);
      break;
    case "tool.completed":
      if (event.failed) notices().info(`${elapsed()} ${event.tool} failed`);
      break;
    case "permission.denied":
      notices().warn(
        `${event.tool} was denied: ${event.message.replace(/\.?$/, ".")} ${event.remedy}`,
      );
      break;
    case "diagnostic":
      notices()[event.level === "warning" ? "warn" : "debug"](event.message);
      break;
    case "runner.completed":
    case "runner.failed":
      if (event.result) notices().info(summarizeRun(event.result));
  }
}

/** Shows a run as it happens. In json mode the caller prints the result afterwards. */
export function createRunReporter(mode: OutputMode, options: NoticeOptions): Reporter {
  const startedAt = performance.now();
  const elapsed = (): string => `[${formatSeconds(performance.now() - startedAt)}]`;
  let created: Notices | undefined;
  const notices = (): Notices => {
    created ??= createNotices(options);
    return created;
  };
  return {
    event(event): void {
      if (event.kind !== "assistant.message") tellPerson(event, notices, elapsed);
      else if (mode === "human") stdout.write(escapeControls(event.text).replace(/\n?$/, "\n"));
    },
    jsonl(lines): void {
      if (mode === "jsonl") stdout.write(lines);
    },
    harnessStderr: (text) => stderr.write(escapeControls(text)),
    backlog: () => stdout.backlog() ?? stderr.backlog(),
  };
}
