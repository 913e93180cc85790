// The second half of a release: archives of the executables, and the files that describe them.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import npmPackage from "../../package.json";
import { sha256 } from "../../src/platform/digest.ts";
import { shellWords } from "../../src/platform/shell-words.ts";
import { prettyJson, ROOT } from "../script.ts";
import { readBuildRecord } from "./compile-platforms.ts";
import { findForbiddenContent } from "./gate.ts";
import { selectPlatforms } from "./platforms.ts";
import { buildSbom, renderThirdPartyNotices } from "./sbom.ts";
import { type Member, packTarGz } from "./tar.ts";

export const RELEASE_MANIFEST = "release-manifest.json";

const EXECUTABLES = ["prose", "prose-agents-sdk"];
const FROM_REPOSITORY = ["LICENSE", "examples/hello.prose.md", "examples/kernel.md"];

/** The library's files. With them, an archive is also a package that npm can install. */
const LIBRARY = ["src/api/*", "build/npm/contract.*"];

const README = `prose runs an agent harness unattended and reports a result that you can trust.

Put prose and prose-agents-sdk in the same directory on your PATH. Then try:

  prose cli doctor
  prose --harness claude-sdk --access workspace run examples/hello.prose.md

For the library, give this directory or its archive to npm install.
`;

function readPublicExecutable(directory: string, path: string): Member {
  const content = readFileSync(join(directory, path));
  const findings = findForbiddenContent(content);
  if (findings.length === 0) return { path, content, executable: true };
  throw new Error(`${join(directory, path)} cannot be released: it holds ${findings.join(", ")}.`);
}

function listLibrary(version: string): Member[] {
  const { name, description, license, type, main, types, exports } = npmPackage;
  const manifest = {
    name,
    version,
    description,
    license,
    type,
    main,
    types,
    exports,
    bin: { prose: "prose" },
  };
  const paths = LIBRARY.flatMap((glob) => [...new Bun.Glob(glob).scanSync(ROOT)].sort());
  return [
    { path: "package.json", content: Buffer.from(prettyJson(manifest)) },
    ...paths.map(readMember),
  ];
}

function readMember(path: string): Member {
  return { path, content: readFileSync(join(ROOT, path)) };
}

function writeArchive(binaries: string, platform: string, version: string, outdir: string): object {
  console.error(`Archiving ${platform}`);
  const executables = EXECUTABLES.map((name) =>
    readPublicExecutable(join(binaries, platform), name),
  );
  const name = `openprose-prose-cli-bun-${version}-${platform}`;
  const bytes = packTarGz(name, [
    ...executables,
    ...FROM_REPOSITORY.map(readMember),
    { path: "README.txt", content: Buffer.from(README) },
    { path: "THIRD-PARTY-NOTICES.txt", content: Buffer.from(renderThirdPartyNotices()) },
    ...listLibrary(version),
  ]);
  writeFileSync(join(outdir, `${name}.tar.gz`), bytes);
  return {
    platform,
    file: `${name}.tar.gz`,
    byteLength: bytes.length,
    sha256: sha256(bytes),
    executables: executables.map(({ path, content }) => ({ path, sha256: sha256(content) })),
  };
}

function renderInstallScript(downloadUrl: string | undefined): string {
  const script = readFileSync(join(ROOT, "build/install.sh"), "utf8");
  if (downloadUrl === undefined) return script;
  return script.replace(/^RELEASE_URL=$/m, (line) => line + shellWords([downloadUrl]));
}

export function packagePlatforms(binaries: string, outdir: string, downloadUrl?: string): void {
  const { platforms: ids, ...build } = readBuildRecord(binaries);
  const platforms = selectPlatforms(ids);
  const archives = platforms.map(({ id }) => writeArchive(binaries, id, build.version, outdir));
  const manifest = { ...build, schema: "openprose.release-manifest/1", archives };
  writeFileSync(join(outdir, RELEASE_MANIFEST), prettyJson(manifest));
  writeFileSync(join(outdir, "sbom.cdx.json"), prettyJson(buildSbom(build.version, platforms)));
  writeFileSync(join(outdir, "install.sh"), renderInstallScript(downloadUrl), { mode: 0o755 });
}
