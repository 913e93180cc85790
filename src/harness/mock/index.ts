// A deterministic harness for test builds: this binary again, with no model behind it.
import type { Harness } from "../harness.ts";

export const MOCK_ARGUMENT = "--mock-harness";

export const mock: Harness = {
  id: "mock",
  family: "mock",
  transport: "deterministic",
  runtime: "deterministic-mock",
  placement: "developer",
  isolation: "strict",
  executable: "prose-test",
  locate: () => process.execPath,
  versionArguments: [MOCK_ARGUMENT, "--version"],
  versionLine: /^prose-mock (\d\S*)$/,
  installCommand: "bun run build:test",
  settings: [],
  authProfiles: [{ id: "none", route: "login" }],
  defaultAuthProfile: () => "none",
  reservedVariables: /^$/,
  streamsPartialOutput: false,
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};
