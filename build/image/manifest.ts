// manifest.json: what an image declares about itself.
import * as z from "zod/mini";
import { RunnerError } from "../../src/contract/errors.ts";
import { IMAGE_FORMAT } from "../../src/kernel/markdown-kernel.ts";
import { parseJson } from "../../src/platform/parse-json.ts";

export const MANIFEST_PATH = "manifest.json";
export const MAX_MANIFEST_BYTES = 1024 * 1024;
export const MAX_FILE_BYTES = 16 * 1024 * 1024;
export const MAX_IMAGE_BYTES = 64 * 1024 * 1024;
const MAX_FILES = 4096;

/** The values that every manifest holds, word for word. */
export const FIXED = {
  schema: "openprose.skill-runtime-image-manifest/1",
  mediaType: "text/markdown; charset=utf-8",
  serialization: "ordered-raw-concatenation-v1",
  algorithm: "sha256-path-length-nul-v1",
} as const;

const name = z.string().check(z.minLength(1, "expected a string that is not empty"));
const digest = z.string().check(z.regex(/^[0-9a-f]{64}$/, "expected a lowercase SHA-256"));
const byteLength = z.int().check(z.nonnegative());
const required = z.literal("required");

function pathUnder(directory: string): z.ZodMiniString<string> {
  const plain = new RegExp(`^${directory}(/(?!\\.\\.?(/|$))[\\w.-]+)+$`);
  return z.string().check(z.regex(plain, `expected a plain path under ${directory}/`));
}

const envelope = z.strictObject({ schemaId: name, path: pathUnder("contracts"), sha256: digest });

const manifestSchema = z.strictObject({
  schema: z.literal(FIXED.schema),
  imageFormatVersion: z.literal(IMAGE_FORMAT),
  imageVersion: name,
  languageVersion: name,
  skillVersion: name,
  runtimeContractVersion: name,
  semanticSourceRevision: name,
  purpose: z.enum([
    "canonical-language-runtime",
    "functional-alpha-placeholder",
    "sentinel-transport-test",
  ]),
  releaseEligible: z.boolean(),
  normalization: z.strictObject({
    encoding: z.literal("utf-8"),
    newlines: z.literal("lf"),
    byteOrderMark: z.literal("forbidden"),
    pathSeparator: z.literal("/"),
  }),
  payload: z
    .array(
      z.strictObject({
        path: pathUnder("payload"),
        mediaType: z.literal(FIXED.mediaType),
        byteLength,
        sha256: digest,
      }),
    )
    .check(z.minLength(1, "expected at least one payload")),
  modelVisibleBytes: z.strictObject({
    serialization: z.literal(FIXED.serialization),
    byteLength,
    sha256: digest,
  }),
  aggregateSha256: z.strictObject({ algorithm: z.literal(FIXED.algorithm), sha256: digest }),
  instructionPlacements: z
    .array(
      z.strictObject({
        id: name,
        strictness: z.enum(["strict", "degraded"]),
        preservesHarnessBasePrompt: z.boolean(),
      }),
    )
    .check(z.minLength(1, "expected at least one placement")),
  taskEnvelope: envelope,
  oneFieldFraming: z.strictObject({ id: name, path: pathUnder("contracts"), sha256: digest }),
  terminalEnvelope: envelope,
  minimumTransportRequirements: z.strictObject({
    nonInteractive: required,
    structuredOutput: required,
    ambientIsolation: required,
    terminalEnvelope: required,
    boundedStreaming: required,
  }),
});

export type Manifest = z.infer<typeof manifestSchema>;

export function imageError(reason: string): RunnerError {
  return new RunnerError("IMAGE_INVALID", { reason });
}

/** The files beside the manifest, in the order of a bundle. */
export function listDeclaredPaths(manifest: Manifest): string[] {
  const { payload, taskEnvelope, oneFieldFraming, terminalEnvelope } = manifest;
  return [...payload, taskEnvelope, oneFieldFraming, terminalEnvelope].map(({ path }) => path);
}

function countKeys(json: string): number {
  return json.match(/"(?:[^"\\]|\\.)*"\s*:?/g)?.filter((token) => token.endsWith(":")).length ?? 0;
}

function describe(issue: z.core.$ZodIssue): string {
  if (issue.code === "unrecognized_keys") return `unknown key ${issue.keys.join(", ")}`;
  if (issue.code === "invalid_value") return `expected ${issue.values.join(" or ")}`;
  return issue.code === "invalid_type" ? `expected ${issue.expected}` : issue.message;
}

function findComplaint(manifest: Manifest): string | undefined {
  const paths = listDeclaredPaths(manifest);
  const placements = manifest.instructionPlacements.map(({ id }) => id);
  if (paths.length > MAX_FILES) return `declares more than ${MAX_FILES} files`;
  if (new Set(paths).size < paths.length) return "declares a file twice";
  if (new Set(placements).size < placements.length) return "declares a placement twice";
  if (manifest.purpose === "sentinel-transport-test" && manifest.releaseEligible) {
    return "calls a sentinel image eligible for release";
  }
  return undefined;
}

export function parseManifest(text: string): Manifest {
  const json = parseJson(text);
  if (json === undefined) throw imageError(`${MANIFEST_PATH} is not JSON.`);
  // JSON.parse keeps the last of two equal keys, and another reader might keep the first.
  if (countKeys(text) !== countKeys(JSON.stringify(json))) {
    throw imageError(`${MANIFEST_PATH} repeats a key.`);
  }
  const { data, error } = manifestSchema.safeParse(json);
  if (error) {
    const faults = error.issues.map(
      (issue) => `${issue.path.join(".") || "top level"}: ${describe(issue)}`,
    );
    throw imageError(`${MANIFEST_PATH} is wrong at ${faults.join("; ")}.`);
  }
  const complaint = findComplaint(data);
  if (complaint) throw imageError(`${MANIFEST_PATH} ${complaint}.`);
  return data;
}
