import { expect, test } from "bun:test";
import { Threads } from "../../../src/harness/codex/threads.ts";

test.each([
  ["a new thread's record stands in", false, [{ inputTokens: 9, outputTokens: 2 }], true],
  ["a resumed thread's usage is partial", true, [], false],
])("with no usage in the log, %s", (_name, isResumed, byModel, isWhole) => {
  const threads = new Threads();
  threads.recorded = { inputTokens: 9, cachedInputTokens: 0, cacheWriteTokens: 0, outputTokens: 2 };
  expect(threads.reportUsage(isResumed)).toMatchObject([{ byModel, isWhole }]);
});
