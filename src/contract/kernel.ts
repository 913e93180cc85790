import type { ImageIdentity } from "./result.ts";

/** The role in which a harness shows the kernel to the model. */
export type Placement = "system-append" | "developer";

export interface Envelope {
  semanticStatus: string;
  /** Of the envelope's canonical JSON. */
  sha256: string;
}

/** The line of JSON on which an image asks the model to end. */
export interface TerminalContract {
  schemaId: string;
  schemaSha256: string;
  /** Throws PROTOCOL_MALFORMED unless `line` is a valid envelope for a task with this argv. */
  read(line: string, argv: readonly string[]): Envelope;
}

/** Verified instructions for the model. The runner never interprets them. */
export interface Kernel {
  text: string;
  /** Of `text`, which is all that the model sees. */
  sha256: string;
  image: ImageIdentity;
  releaseEligible: boolean;
  taskSchemaId: string;
  /** The roles that the image allows. */
  placements: readonly string[];
  terminal: TerminalContract | null;
}
