// What the hosted service's commands print as JSON.
import * as z from "zod/mini";
import { problemSchema } from "./result.ts";

const count = z.int().check(z.nonnegative());
const fields = z.record(z.string(), z.unknown());
const environment = z.enum(["production", "custom"]);

const heading = {
  environment,
  /** Such as `run.submit`; `cli` if the command line named none. */
  operation: z.string(),
  /** The service's own name for the operation. */
  interaction: z.nullable(z.string()),
};

export const serviceOperationSchema = z.object({
  schema: z.literal("openprose.service-operation/1"),
  ...heading,
  result: z.nullable(fields),
  problem: z.nullable(problemSchema),
});

export const serviceRecordSchema = z.object({
  schema: z.literal("openprose.service-record/1"),
  environment,
  operation: z.string(),
  collection: z.string(),
  index: count,
  record: z.unknown(),
});

export const servicePageSchema = z.object({
  schema: z.literal("openprose.service-page/1"),
  ...heading,
  collection: z.string(),
  count,
  nextBefore: z.nullable(z.string()),
  /** The rest of the result. */
  meta: fields,
  exitCode: z.int(),
});

export const serviceEventSchema = z.object({
  schema: z.literal("openprose.service-event/1"),
  environment,
  runId: z.nullable(z.string()),
  sequence: z.nullable(count),
  at: z.nullable(z.union([z.string(), z.number()])),
  type: z.string(),
  data: fields,
  /** Only on the last line, whose `data` is the operation's envelope. */
  exitCode: z.optional(z.int()),
});

export type ServiceOperation = z.infer<typeof serviceOperationSchema>;
export type ServiceRecord = z.infer<typeof serviceRecordSchema>;
export type ServicePage = z.infer<typeof servicePageSchema>;
export type ServiceEvent = z.infer<typeof serviceEventSchema>;
