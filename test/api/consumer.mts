// A user's program, which only `tsc` reads. Each expected error fails the check if it goes missing.
import { type Options, ProseError, run, stream } from "@openprose/prose";

const options: Options = {
  harness: "codex-sdk",
  verify: ["npm test"],
  codexReasoningEffort: "low",
};
const { signal } = new AbortController();
const result = await run(["run", "fix.prose.md"], { ...options, maxCost: 2, input: "", signal });
result.output.text satisfies string;
if (result.usage.status !== "unavailable") result.usage.cost satisfies number | null;
(await run([], { config: "job.toml", dryRun: true })).readiness satisfies "ready" | "blocked";

try {
  for await (const event of stream(["run", "audit.prose.md"])) {
    if (event.type === "tool.started") event.payload.summary satisfies string;
    if (event.type === "runner.completed") event.payload.result satisfies typeof result;
    // @ts-expect-error: only some payloads have it
    event.payload.summary;
  }
} catch (error) {
  if (error instanceof ProseError && error.code === "VERIFY_FAILED") error.result?.verifications;
  // @ts-expect-error: no such code
  if (error instanceof ProseError && error.code === "VERIFY") throw error;
}

// @ts-expect-error: no such option
await run([], { max_cost: 2 });
// @ts-expect-error: no such level
await run([], { access: "all" });
// @ts-expect-error: a list
await run([], { verify: "npm test" });
// @ts-expect-error: no such field
result.answer;
