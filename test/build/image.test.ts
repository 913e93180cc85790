import { expect, test } from "bun:test";
import { Scratch } from "../support/scratch.ts";
import { runScript } from "./scripts.ts";

const image = (box, ...args) => runScript(box, "image", args);

test("a kernel saved on Windows packs to the same image as a clean one", async () => {
  using box = new Scratch();
  box.write("clean.md", "# Café\n\nText\n");
  box.write("my kernel.md", "\ufeff# Café\r\n\r\nText\r\n");
  const clean = await image(box, "pack", "clean.md", "a");
  expect(clean.stdout).toMatch(/^kernel-[0-9a-f]{12} [0-9a-f]{64}\n$/);
  expect((await image(box, "pack", "my kernel.md", "b c")).stdout).toBe(clean.stdout);
  expect(box.read("b c/payload/kernel.md")).toBe("# Café\n\nText\n");
});

test("pack overwrites nothing, and writes nothing for an unusable kernel", async () => {
  using box = new Scratch();
  box.write("taken/notes.md", "mine");
  box.write("empty.md", "\n");
  expect((await image(box, "pack", box.kernel, "taken")).stderr).toContain("taken is not empty");
  expect(await image(box, "pack", "empty.md", "new")).toMatchObject({
    exitCode: 1,
    stderr: "error: empty.md is empty.\n",
  });
  expect([box.exists("taken/manifest.json"), box.exists("new")]).toEqual([false, false]);
});

test("an edit fails the check until it is sealed, and the old bundle for good", async () => {
  using box = new Scratch();
  await image(box, "pack", box.kernel, "image");
  expect((await image(box, "bundle", "image", "b")).exitCode).toBe(0);
  box.write("image/payload/kernel.md", "# Edited\n");
  expect((await image(box, "check", "image")).stderr).toContain("payload/kernel.md does not have");
  expect((await image(box, "seal", "image")).exitCode).toBe(0);
  expect((await image(box, "check", "image", "--bundle", "b")).stderr).toContain("not its bundle");
  expect(await image(box, "check", "image", "--checksum", "b.sha256")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("does not hold the digest"),
  });
});
