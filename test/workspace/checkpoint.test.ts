import { expect, test } from "bun:test";
import {
  chmodSync,
  mkdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { Checkpoint } from "../../src/workspace/checkpoint.ts";
import { findGit } from "../../src/workspace/git.ts";
import { takeInventory } from "../../src/workspace/inventory.ts";
import { COMMIT_ALL, readTree } from "../history/job.ts";
import { runInRoot } from "../support/repositories.ts";
import { Scratch } from "../support/scratch.ts";

const path = fc
  .array(fc.constantFrom("a", "b", "a b", "é\n", "-x.env"), { minLength: 1, maxLength: 3 })
  .map((names) => names.join("/"));
const edit = fc.record({
  kind: fc.constantFrom("write", "write", "write", "link", "directory", "mode", "remove", "move"),
  path,
  other: path,
  bytes: fc.oneof(fc.uint8Array({ maxLength: 20 }), fc.constantFrom("a\n", "b\n", "a\r\n")),
  mode: fc.constantFrom(0o700, 0o755, 0o775, 0o2750, 0o744),
});
const edits = fc.array(edit, { maxLength: 15, size: "max" });

function apply(root: string, all) {
  for (const { kind, path, other, bytes, mode } of all) {
    const file = join(root, path);
    // No link leads out, and an ignored name is never a directory, since none of those is covered.
    if ([dirname(path), dirname(other)].some((parent) => parent.includes(".env"))) continue;
    if (/^(directory|move)/.test(kind) && `${path}${other}`.includes(".env")) continue;
    try {
      if (kind === "remove" || kind === "link") rmSync(file, { recursive: true, force: true });
      if (kind !== "remove")
        mkdirSync(kind === "directory" ? file : dirname(file), { recursive: true });
      if (kind === "write") writeFileSync(file, bytes, { mode: mode & 0o666 });
      if (kind === "write") utimesSync(file, 1e9, 1e9);
      if (kind === "link") symlinkSync(other, file);
      if (kind === "mode") chmodSync(file, mode);
      if (kind === "move") renameSync(join(root, other), file);
    } catch {
      // A file is in the way.
    }
  }
}

test("after any edits of any tree, undo gives the tree before, and the next undo the tree after", async () => {
  const cases = fc.record({ committed: fc.option(edits), own: edits, run: edits, later: edits });
  const property = fc.asyncProperty(cases, async ({ committed, own, run, later }) => {
    using box = new Scratch();
    const root = box.workspace;
    box.write(".gitignore", "*.env\n");
    box.write(".gitattributes", "b text\n");
    apply(root, committed ?? []);
    if (committed) runInRoot(box, `cd work; git init -q; ${COMMIT_ALL}`);
    apply(root, own);

    const [git, directory] = [findGit(box.env, []), join(box.root, "checkpoint")];
    const tools = {
      git,
      scratch: Checkpoint.locateScratch(directory),
      stop: new AbortController().signal,
    };
    const before = readTree(root);
    const taken = await takeInventory({ root, skipped: [], skippedFiles: [] }, tools);
    const checkpoint = await Checkpoint.take(directory, git, taken, {
      ...tools,
      mayLoseGit: false,
    });
    apply(root, run);
    const after = readTree(root);
    await checkpoint.close();
    checkpoint.trim();
    rmSync(join(root, ".git"), { recursive: true, force: true });

    const undo = (isForced = false) => Checkpoint.open(directory, git).undo({ isForced });
    for (const expected of [before, after]) {
      await undo();
      expect(readTree(root)).toEqual(expected);
    }
    // A forced undo loses no file that was written since.
    apply(root, later);
    const listFiles = () =>
      Object.values(readTree(root))
        .filter((one) => !/^4\d{4}$/.test(one))
        .sort();
    const edited = listFiles();
    await undo(true);
    await undo(true);
    expect(listFiles()).toEqual(edited);
  });
  await fc.assert(property, { seed: 20270104, numRuns: 40 });
});

test("a blob that was borrowed, and is gone, costs only its own file", async () => {
  using box = new Scratch();
  const files = `echo a > clean; touch -d 2020-01-01 clean; sleep 0.02; ${COMMIT_ALL}; echo b > mine`;
  runInRoot(box, `cd work; git init -q; ${files}`);
  const [git, directory] = [findGit(box.env, []), join(box.root, "checkpoint")];
  const tools = { git, scratch: Checkpoint.locateScratch(directory) };
  const taken = await takeInventory({ root: box.workspace, skipped: [], skippedFiles: [] }, tools);
  const checkpoint = await Checkpoint.take(directory, git, taken, { mayLoseGit: false });
  runInRoot(box, "cd work; rm -rf .git clean mine");
  const { leftOut } = await checkpoint.undo({ isForced: false });
  expect([leftOut, box.read("mine")]).toEqual([["clean", ".git/"], "b\n"]);
});
