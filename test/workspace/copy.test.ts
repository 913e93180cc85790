import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, readdirSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { copyWorkspace, digestWorkspace, listWorkspace } from "../../src/workspace/copy.ts";
import { Scratch } from "../support/scratch.ts";

class Original extends Scratch {
  readonly copy = join(this.root, "copy");

  constructor() {
    super();
    this.write("sub/file", "original");
    this.write("../shared/data", "shared");
  }

  link(path: string, target: string) {
    symlinkSync(target, join(this.workspace, path));
  }

  list() {
    return listWorkspace(this.workspace, join(this.workspace, "results/out"));
  }

  digest() {
    return digestWorkspace(this.list());
  }
}

test("no link in a copy leads back to an original", async () => {
  using box = new Original();
  box.link("relative", "sub/file");
  box.link("absolute", join(box.workspace, "sub/file"));
  box.link("around", "../work/sub/file");
  box.link("outside", "../shared");
  box.link("../shared/back", "../work/sub/file");
  box.link("not-yet", "sub/later");
  await copyWorkspace(box.list(), box.copy);

  for (const path of ["relative", "absolute", "around", "outside/back"]) {
    box.write(join(box.copy, path), path);
    expect(box.read(join(box.copy, "sub/file"))).toBe(path);
  }
  expect(box.read(join(box.copy, "outside/data"))).toBe("shared");
  box.write(join(box.copy, "outside/data"), "changed");
  expect([box.read("sub/file"), box.read("../shared/data")]).toEqual(["original", "shared"]);
  expect(readlinkSync(join(box.copy, "not-yet"))).toBe("sub/later");
});

test.each([
  ["..", "up is a link to a directory that contains it"],
  ["../absent", "up is a broken link to ../absent"],
])("a link to %s is refused", (target, message) => {
  using box = new Original();
  box.link("up", target);
  expect(() => box.list()).toThrow(message);
});

test("a copy keeps modes and empty directories, but no results and no worktree pointer", async () => {
  using box = new Original();
  box.write("run.sh", "", 0o755);
  box.write(".git", "gitdir: ../elsewhere");
  box.write("last-week/prose-matrix.json", "");
  box.write("results/out/outcomes.jsonl", "");
  mkdirSync(join(box.workspace, "empty"));
  await copyWorkspace(box.list(), box.copy);
  expect(readdirSync(box.copy, { recursive: true }).sort()).toEqual([
    "empty",
    "results",
    "run.sh",
    "sub",
    "sub/file",
  ]);
  expect(statSync(join(box.copy, "run.sh")).mode & 0o100).toBe(0o100);
});

test.each([
  ["content of the same size", true, (box) => box.write("sub/file", "0riginal")],
  ["the executable bit", true, (box) => chmodSync(join(box.workspace, "sub/file"), 0o755)],
  ["an empty directory", true, (box) => mkdirSync(join(box.workspace, "new"))],
  ["a file behind a link", true, (box) => box.write("../shared/data", "other")],
  ["a commit", true, (box) => box.write(".git/refs/heads/main", "new")],
  ["git's index", false, (box) => box.write(".git/index", "refreshed")],
])("whether %s changes the digest: %p", async (_, changes, change) => {
  using box = new Original();
  box.link("outside", "../shared");
  box.write(".git/HEAD", "ref: refs/heads/main");
  const before = await box.digest();
  change(box);
  expect((await box.digest()) !== before).toBe(changes);
});

test("the digest has the value that results directories have stored", async () => {
  using box = new Original();
  for (const path of ["a-b", "a/b", "é", "Z", ".git/HEAD", ".git/index"]) box.write(path, path);
  box.write("run.sh", "", 0o755);
  mkdirSync(join(box.workspace, "empty"));
  box.link("relative", "sub/file");
  box.link("outside", "../shared");
  expect(await box.digest()).toBe(
    "02b059064bc48b786728b6bbbba617f6f386f527c919ebd5f6d3af2ffebff6c1",
  );
});

test("a link that leads out is told as such, whatever the runner's own directory is called", () => {
  using box = new Original();
  const beside = `../${basename(process.cwd())}/beside`;
  box.write(beside, "");
  box.link("out", beside);
  expect(box.list().entries).not.toContainEqual({ kind: "link", path: "out", target: beside });
});
