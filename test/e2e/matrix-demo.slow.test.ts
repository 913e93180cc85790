import { expect, test } from "bun:test";
import demo from "../../examples/matrix/demo.ts" with { type: "file" };
import { select } from "../matrix/select.ts";
import { finish, Scratch } from "../support/scratch.ts";

test("the demo scores real Claude Code, Codex and prose-agents-sdk", async () => {
  using box = new Scratch();
  const { exitCode, stdout } = await finish(
    Bun.spawn([process.execPath, demo, box.workspace], { env: box.env, stderr: "pipe" }),
  );
  expect(stdout).toContain("23 of 27 attempts passed, 4 failed");
  expect(exitCode).toBe(0);
  // Only a cell with a cost is on the chart.
  expect(select(box.read("report.html"), "#chart .plot .dot")).toHaveLength(3);
  expect(select(box.read("report.html"), "h4")).toContain("Denials");
}, 180_000);
