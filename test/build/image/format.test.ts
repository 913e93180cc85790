import { describe, expect, test } from "bun:test";
import { cpSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { encodeBundle, formatChecksum } from "../../../build/image/bundle.ts";
import { readImage } from "../../../build/image/directory.ts";
import { toEmbedding } from "../../../build/image/embedding.ts";
import { digestPayloads } from "../../../build/image/image.ts";
import { sha256 } from "../../../src/platform/digest.ts";
import { Scratch } from "../../support/scratch.ts";
import { ECHO, SENTINEL } from "../scripts.ts";

const PAYLOAD = "payload/sentinel.md";

test("the aggregate digest matches the format's test vector", () => {
  const { aggregateSha256 } = digestPayloads([{ path: "payload/kernel.md", text: "hi\n" }]);
  expect(aggregateSha256.sha256).toBe(
    "95652f1aa4674d56d9bf368ac2f8d39cefa0519fec3e050515d09d80685ca45a",
  );
});

test("the model sees the payloads joined in order, and only in strict placements", async () => {
  const read = (path) => Bun.file(join(SENTINEL, path)).text();
  const text = (await read(PAYLOAD)) + (await read("payload/characters.md"));
  expect(toEmbedding(readImage(SENTINEL)).kernel).toMatchObject({
    text,
    sha256: sha256(text),
    releaseEligible: false,
    placements: ["developer", "system-append"],
  });
});

test("a bundle holds the manifest, then payloads, task, framing and terminal", async () => {
  const bundle = encodeBundle(readImage(ECHO));
  let offset = 0;
  const take = (bytes) => {
    offset += bytes;
    return bundle.subarray(offset - bytes, offset);
  };
  const file = (path) => Bun.file(join(ECHO, path)).text();
  expect(take(24).toString()).toBe("OPENPROSE-IMAGE-BUNDLE\x00\x01");
  expect(take(take(4).readUInt32BE()).toString()).toBe(await file("manifest.json"));
  expect(take(4).readUInt32BE()).toBe(4);
  const contracts = ["task.schema.json", "framing.txt", "terminal.schema.json"];
  for (const path of ["payload/echo.md", ...contracts.map((name) => `contracts/${name}`)]) {
    expect(take(take(4).readUInt32BE()).toString()).toBe(path);
    expect(take(Number(take(8).readBigUInt64BE())).toString()).toBe(await file(path));
  }
  expect(offset).toBe(bundle.length);
  expect(formatChecksum(bundle)).toBe(`${sha256(bundle)}\n`);
});

describe("an image is refused, with the cause, for", () => {
  const file = (path, change) => (box) => box.write(path, change(box.read(path)));
  const manifest = (change) =>
    file("manifest.json", (text) => {
      const json = JSON.parse(text);
      change(json);
      return JSON.stringify(json);
    });
  const set = (path, value) =>
    manifest((json) => {
      const keys = path.split(".");
      const last = keys.pop();
      keys.reduce((node, key) => node[key], json)[last] = value;
    });
  const at = (box, path) => join(box.workspace, path);
  const wrong = "0".repeat(64);

  test.each([
    ["a changed payload", file(PAYLOAD, (text) => text.replace("S", "s")), `${PAYLOAD} does not`],
    ["a changed contract", file("contracts/framing.txt", (text) => `${text} `), "framing.txt does"],
    ["a wrong length", set("payload.0.byteLength", 1), `${PAYLOAD} does not have the length`],
    ["a wrong aggregate", set("aggregateSha256.sha256", wrong), "aggregateSha256 does not"],
    ["reordered payloads", manifest((json) => json.payload.reverse()), "modelVisibleBytes does"],
    ["CRLF", file(PAYLOAD, (text) => text.replaceAll("\n", "\r\n")), "save it with LF"],
    ["a byte order mark", file("manifest.json", (text) => `\ufeff${text}`), "byte order mark"],
    ["a NUL", file(PAYLOAD, (text) => `${text}\0`), "NUL"],
    ["Latin-1", file(PAYLOAD, () => Buffer.from("é", "latin1")), "is not UTF-8"],
    ["a missing file", (box) => rmSync(at(box, PAYLOAD)), `${PAYLOAD} does not exist`],
    ["a stray file", (box) => box.write("payload/.DS_Store", ""), ".DS_Store is not in manifest"],
    ["a link", (box) => symlinkSync(box.kernel, at(box, "link")), "link is a symbolic link"],
    ["a huge file", (box) => truncateSync(at(box, PAYLOAD), 2 ** 24 + 1), "larger than 16777216"],
    ["a path that leaves it", set("payload.0.path", "payload/../../kernel.md"), "plain path"],
    ["an unknown key", set("normalization.tabs", true), "normalization: unknown key tabs"],
    ["a missing key", set("skillVersion", undefined), "skillVersion: expected string"],
    ["a repeated key", file("manifest.json", (text) => `{"purpose":1,${text.slice(1)}`), "repeats"],
    ["a repeated file", manifest((json) => json.payload.push(json.payload[0])), "a file twice"],
    ["an eligible sentinel", set("releaseEligible", true), "sentinel image eligible"],
    ["a manifest that is not JSON", file("manifest.json", () => "{"), "is not JSON"],
  ])("%s", (_, spoil, cause) => {
    using box = new Scratch();
    cpSync(SENTINEL, box.workspace, { recursive: true });
    spoil(box);
    expect(() => readImage(box.workspace)).toThrow(cause);
  });
});
