// What `cli harness qualify` prints as JSON.
import * as z from "zod/mini";
import { problemSchema } from "./result.ts";

const checkSchema = z.object({
  id: z.string(),
  description: z.string(),
  passed: z.boolean(),
  /** What went wrong; null on a pass. */
  reason: z.nullable(z.string()),
});

export const qualificationReportSchema = z.object({
  schema: z.literal("openprose.harness-qualification-report/1"),
  harness: z.string(),
  version: z.string(),
  executable: z.string(),
  checks: z.array(checkSchema),
  qualified: z.boolean(),
  /** Where the qualification is recorded; null unless every check passed. */
  path: z.nullable(z.string()),
  error: z.optional(problemSchema),
});

export type CheckResult = z.infer<typeof checkSchema>;
export type QualificationReport = z.infer<typeof qualificationReportSchema>;
