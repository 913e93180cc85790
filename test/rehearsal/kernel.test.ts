// Cases of the kernel check that no real harness can be made to show.
import { expect, test } from "bun:test";
import { claude } from "../../src/harness/claude/index.ts";
import { findKernelFault } from "../../src/rehearsal/qualify.ts";
import { KERNEL } from "../../src/rehearsal/scratch-run.ts";

function request(system: string, toolResults: string[] = []) {
  return { system: [system], developer: [], user: [], toolResults, raw: system };
}

test("a side request needs no kernel, but one with a tool result does", () => {
  const first = request(KERNEL.text);
  expect(findKernelFault([request("Write a title."), first], claude)).toBeUndefined();
  expect(findKernelFault([first, request("", ["output"])], claude)).toContain("gone after");
});

test("a harness that is known to respace the kernel may change nothing else", () => {
  const respacing = { ...claude, respacesKernel: true };
  const faultWith = (from: string, to: string) =>
    findKernelFault([request(KERNEL.text.replace(from, to))], respacing);
  expect(faultWith("| a   | table |", "|a|table|")).toBeUndefined();
  expect(faultWith("| a   | table |", "|a|")).toBe("The kernel arrived changed.");
  expect(faultWith("    An indented", "An indented")).toBe("The kernel arrived changed.");
});
