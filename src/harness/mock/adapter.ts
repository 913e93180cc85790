import * as z from "zod/mini";
import type { Configured, Session } from "../adapter.ts";
import { message, reading } from "../steps.ts";
import { MOCK_ARGUMENT } from "./index.ts";

const session: Session = {
  open: () => [{ kind: "stdin.close" }],
  read: (record) =>
    reading(z.object({ answer: z.string() }), record, ({ answer }) => [
      ...message(answer),
      { kind: "turn.ended" },
    ]),
};

export function configure(): Configured {
  return {
    warnings: [],
    authReadiness: "not-applicable",
    blocks: () => ({}),
    plan: () => ({ args: [MOCK_ARGUMENT], env: {}, directories: [], files: {}, session }),
  };
}
