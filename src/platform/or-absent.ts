import * as z from "zod/mini";

/** For a field that only some senders have. One of another shape is ignored, and its record is still read. */
export function orAbsent<Value>(schema: z.ZodMiniType<Value>): z.ZodMiniType<Value | undefined> {
  return z.catch(z.optional(schema), undefined);
}
