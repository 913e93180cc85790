// A deterministic harness for test builds: this binary again, with no model behind it.
import * as z from "zod/mini";
import type { Adapter, Session } from "../adapter.ts";
import type { Harness } from "../harness.ts";
import { messageEvents, parseRecord } from "../reading/steps.ts";

const MOCK_ARGUMENT = "--mock-harness";

const ENVELOPE = {
  schema: "openprose.sentinel-terminal-envelope/1",
  semanticStatus: "not-applicable",
  marker: "OPENPROSE_SENTINEL_TERMINAL_V1",
};

/** What the mock's own process prints. */
export function answerAsMock(args: readonly string[]): string {
  if (args[0] === "--version") return "prose-mock 1.0.0";
  return JSON.stringify({ answer: `The mock harness ran.\n${JSON.stringify(ENVELOPE)}` });
}

const session: Session = {
  open: () => [{ kind: "stdin.close" }],
  read: (record) =>
    parseRecord(z.object({ answer: z.string() }), record, ({ answer }) => [
      ...messageEvents(answer),
      { kind: "agent.ended" },
    ]),
};

const configure: Adapter = () => ({
  warnings: [],
  authReadiness: "not-applicable",
  planLaunch: () => ({
    args: [MOCK_ARGUMENT],
    env: {},
    directories: [],
    files: {},
    createSession: () => session,
  }),
});

export const mock: Harness = {
  id: "mock",
  family: "mock",
  transport: "deterministic",
  runtime: "deterministic-mock",
  placement: "developer",
  keeps: ["read", "workspace"],
  isolation: "strict",
  executable: "prose-test",
  locate: () => process.execPath,
  versionArguments: [MOCK_ARGUMENT, "--version"],
  versionLine: /^prose-mock (\d\S*)$/,
  versions: { tested: ["1.0.0"] },
  installCommand: "bun run build:test",
  settings: [],
  authProfiles: [{ id: "none", kind: "login" }],
  defaultAuthProfile: () => "none",
  reservedVariables: /^$/,
  streamsPartialOutput: false,
  loadAdapter: async () => configure,
};
