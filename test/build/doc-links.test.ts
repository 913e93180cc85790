import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../../build/script.ts";

const pages = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  ...new Bun.Glob("{docs,examples}/**/*.md").scanSync(ROOT),
].sort();

const withoutCode = (path: string) => readFileSync(path, "utf8").replace(/^```[^`]*?^```/gms, "");

/** As GitHub makes them from headings. */
function anchorsOf(path: string) {
  return [...withoutCode(path).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("every link in the manual leads to a file and a heading", () => {
  const links = pages.flatMap((page) =>
    [...withoutCode(join(ROOT, page)).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(
      ([, file, anchor]) => ({ page, file: file ? join(dirname(page), file) : page, anchor }),
    ),
  );
  const broken = links.filter(({ file, anchor }) => {
    const path = join(ROOT, file);
    return !existsSync(path) || (anchor !== "" && !anchorsOf(path).includes(anchor));
  });
  expect(links.length).toBeGreaterThan(pages.length);
  expect(broken).toEqual([]);
});
