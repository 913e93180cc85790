import * as z from "zod/mini";
import { problem } from "../../contract/errors.ts";
import type { HarnessRecord, Session, Step } from "../adapter.ts";
import { message, reading } from "../steps.ts";

const final = z.object({ output: z.string() });
const error = z.object({ message: z.string() });

export class AgentsSdkSession implements Session {
  open(): Step[] {
    return [{ kind: "stdin.close" }];
  }

  read(record: HarnessRecord): Step[] {
    if (record.type === "final") {
      return reading(final, record, ({ output }) => [...message(output), { kind: "turn.ended" }]);
    }
    if (record.type !== "error") return [];
    return reading(error, record, ({ message: reason }) => [
      { kind: "turn.ended", failure: problem("HARNESS_FAILED", { reason }) },
    ]);
  }
}
