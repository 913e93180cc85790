// Makes an image of one Markdown kernel.
import { join } from "node:path";
import { decodeKernel } from "../../src/kernel/markdown-kernel.ts";
import { InputError, readFileUpTo } from "../../src/platform/bounded-input.ts";
import { sha256 } from "../../src/platform/digest.ts";
import { prettyJson, ROOT } from "../script.ts";
import { readImage } from "./directory.ts";
import { digestPayloads, type ImageFiles, sealManifest } from "./image.ts";
import { MANIFEST_PATH, MAX_FILE_BYTES } from "./manifest.ts";

const SCHEMA_ID = "openprose.terminal-envelope/1";

const TERMINAL_SCHEMA = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  properties: {
    schema: { const: SCHEMA_ID },
    semanticStatus: { enum: ["success", "semantic-failed"] },
  },
  required: ["schema", "semanticStatus"],
  additionalProperties: false,
};

/** A fixed-image build expects an envelope, and a plain kernel does not ask the model for one. */
const ENDING = `
# How to end

End your last message with one of these lines, exactly as written, outside any code fence.

If the task was done:
{"schema":"${SCHEMA_ID}","semanticStatus":"success"}

If it was not:
{"schema":"${SCHEMA_ID}","semanticStatus":"semantic-failed"}
`;

const FRAMING = `OPENPROSE_ONE_FIELD_V1
<image sha256="{{IMAGE_SHA256}}">
{{IMAGE_BYTES}}
</image>
<task sha256="{{TASK_SHA256}}">
{{TASK_JSON}}
</task>
`;

export interface PackOptions {
  version?: string;
  releaseEligible: boolean;
}

function readKernel(path: string): string {
  try {
    return decodeKernel(readFileUpTo(path, MAX_FILE_BYTES));
  } catch (error) {
    throw error instanceof InputError ? new Error(`${path} ${error.message}.`) : error;
  }
}

export function packKernel(path: string, { version, releaseEligible }: PackOptions): ImageFiles {
  const text = readKernel(path);
  const revision = sha256(text);
  const imageVersion = version ?? `kernel-${revision.slice(0, 12)}`;
  const payloads = [
    { path: "payload/kernel.md", text },
    { path: "payload/ending.md", text: ENDING },
  ];
  // The task's schema, the placements and the transport requirements are those of echo-v0.
  const base = readImage(join(ROOT, "build/images/echo-v0"));
  const { terminalEnvelope, oneFieldFraming } = base.manifest;
  const files = new Map([...base.files].filter(([name]) => !name.startsWith("payload/")))
    .set(terminalEnvelope.path, prettyJson(TERMINAL_SCHEMA))
    .set(oneFieldFraming.path, FRAMING);
  for (const payload of payloads) files.set(payload.path, payload.text);

  const manifest = sealManifest({
    files,
    manifest: {
      ...base.manifest,
      imageVersion,
      languageVersion: imageVersion,
      skillVersion: imageVersion,
      semanticSourceRevision: revision,
      purpose: "canonical-language-runtime",
      releaseEligible,
      ...digestPayloads(payloads),
      oneFieldFraming: { ...oneFieldFraming, id: "openprose.one-field-framing/1" },
      terminalEnvelope: { ...terminalEnvelope, schemaId: SCHEMA_ID },
    },
  });
  return files.set(MANIFEST_PATH, prettyJson(manifest));
}
