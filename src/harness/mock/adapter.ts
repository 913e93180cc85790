import * as z from "zod/mini";
import type { ConfiguredAdapter, Session } from "../adapter.ts";
import { messageEvents, parseRecord } from "../reading/steps.ts";
import { MOCK_ARGUMENT } from "./program.ts";

const session: Session = {
  open: () => [{ kind: "stdin.close" }],
  read: (record) =>
    parseRecord(z.object({ answer: z.string() }), record, ({ answer }) => [
      ...messageEvents(answer),
      { kind: "agent.ended" },
    ]),
};

export function configure(): ConfiguredAdapter {
  return {
    warnings: [],
    authReadiness: "not-applicable",
    reportFields: () => ({}),
    planLaunch: () => ({
      args: [MOCK_ARGUMENT],
      env: {},
      directories: [],
      files: {},
      createSession: () => session,
    }),
  };
}
