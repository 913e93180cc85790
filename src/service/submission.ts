// Prepares the request that starts a hosted run, with every check that can be made before it is paid for.
import * as z from "zod/mini";
import { invocationError } from "../contract/errors.ts";
import { canonicalJson } from "../platform/digest.ts";
import { orAbsent } from "../platform/lenient-fields.ts";
import { checkChoices, type RunChoices } from "./catalog.ts";
import { type Client, ifAnswered } from "./client.ts";
import { MIB, notFoundError, type ServiceRequest, shaped } from "./protocol.ts";

export const MAX_SUBMISSION_BYTES = 8 * MIB;
export const SEND_LESS = "Send less, or put the data in a repository and name it with --repo.";

const FENCE = /^\s*(```|~~~)/;
const HEADING = /^ {0,3}#{1,6}\s/;
const PARAMETERS_HEADING = /^[ #]+parameters[\s#:]*$/i;
const BULLET = /^(\s*)[-*+]\s+[*_]*`([^`]+)`(.*)/;
const NAME = "[A-Za-z0-9][\\w.-]{0,99}";
const REVISION_ID = /^[0-9a-f]{16}$/;

function findParameterLines(program: string): string[] {
  let fenced = false;
  let inSection = false;
  return program.split(/\r\n?|\n/).filter((line) => {
    if (FENCE.test(line)) fenced = !fenced;
    if (!fenced && HEADING.test(line)) inSection = PARAMETERS_HEADING.test(line);
    return inSection && !fenced;
  });
}

/** Maps each parameter's name to whether it is required. */
export function parseParameters(program: string): Map<string, boolean> {
  const bullets = findParameterLines(program).flatMap((line) => {
    const [, indent = "", name, rest = ""] = BULLET.exec(line) ?? [];
    return name ? [{ depth: indent.length, name, required: !/\boptional\b/i.test(rest) }] : [];
  });
  // A nested bullet describes the parameter above it.
  const outermost = bullets.filter(({ depth }) => depth === bullets[0]?.depth);
  return new Map(outermost.map(({ name, required }) => [name, required]));
}

function checkParameters(program: string, inputs: ReadonlyMap<string, string>): void {
  const declared = parseParameters(program);
  if (declared.size === 0) return;
  const names = [...declared.keys()];
  const unknown = [...inputs.keys()].filter((name) => !declared.has(name));
  if (unknown.length > 0) {
    throw invocationError(
      `The program has no parameter ${unknown.join(", ")}.`,
      `Give only its parameters: ${names.join(", ")}.`,
    );
  }
  const missing = names.filter((name) => declared.get(name) && !inputs.has(name));
  if (missing.length > 0) {
    throw invocationError(
      `The program needs a value for ${missing.join(", ")}.`,
      `Add ${missing.map((name) => `--input ${name}=VALUE`).join(" ")}.`,
    );
  }
}

export const PROGRAM_REFERENCE = new RegExp(
  `^(?:(${NAME})/)?(${NAME})(?:@([0-9a-f]{16}|[1-9]\\d{0,8}))?$`,
);

const name = shaped(new RegExp(`^${NAME}$`));
const pinSchema = z.object({ owner: name, slug: name, rev_id: shaped(REVISION_ID) });
const revisionSchema = z.extend(pinSchema, { rev: z.int(), commit_id: orAbsent(z.string()) });

type Pin = z.infer<typeof pinSchema>;

/** One of the account's own revisions, by number, id or commit; or any, if `rev` is absent. */
async function findRevision(
  client: Client,
  slug: string,
  owner?: string,
  rev?: string,
): Promise<Pin | undefined> {
  const request = {
    path: ["programs", slug, "revisions"],
    resource: { kind: "program", id: slug },
  };
  const { revisions } = await client.json(
    request,
    z.object({ revisions: z.array(revisionSchema) }),
  );
  return revisions
    .filter((one) => !owner || one.owner.toLowerCase() === owner.toLowerCase())
    .find((one) => !rev || [String(one.rev), one.rev_id, one.commit_id].includes(rev));
}

async function readCurrentRevision(client: Client, owner: string, slug: string): Promise<Pin> {
  const request = {
    path: ["p", owner, slug],
    resource: { kind: "program", id: `${owner}/${slug}` },
  };
  return (await client.json(request, z.object({ program: pinSchema }))).program;
}

async function resolve(client: Client, reference: string): Promise<Pin | undefined> {
  const [, owner, slug = "", rev] = PROGRAM_REFERENCE.exec(reference) ?? [];
  if (owner && !rev) return readCurrentRevision(client, owner, slug);
  const finding = findRevision(client, slug, owner, rev);
  if (owner && rev && REVISION_ID.test(rev)) {
    // Another account's program is not among our revisions, and is already pinned.
    return (await ifAnswered(finding)) ?? { owner, slug, rev_id: rev };
  }
  const own = await finding;
  return own && !rev ? readCurrentRevision(client, own.owner, slug) : own;
}

/** `[OWNER/]SLUG[@REV]` becomes `owner/slug@<revision id>`, the only form that the service runs. */
async function pinProgram(client: Client, reference: string): Promise<string> {
  const pin = await resolve(client, reference);
  if (pin) return `${pin.owner}/${pin.slug}@${pin.rev_id}`;
  throw notFoundError("program", reference, {
    reason: `${reference} is not among this account's saved programs.`,
    action: "Check the name and revision. Another account's is OWNER/SLUG, or OWNER/SLUG@ID.",
  });
}

export interface Submission extends RunChoices {
  /** The program's text, unless `reference` gives the `[OWNER/]SLUG[@REV]` of a saved one. */
  content?: string;
  reference?: string;
  inputs: ReadonlyMap<string, string>;
  output?: { type: "commit"; repository: string; branch?: string };
}

/** `summary` is what a preview shows of the body. It leaves out the program and the inputs' values. */
export async function prepareSubmission(
  client: Client,
  submission: Submission,
  session: string,
): Promise<{ request: ServiceRequest; summary: object }> {
  const { content, reference, inputs, environment, runtime, ...chosen } = submission;
  if (content) checkParameters(content, inputs);
  const programRef = reference && (await pinProgram(client, reference));
  const values = inputs.size > 0 ? Object.fromEntries(inputs) : undefined;
  const body = canonicalJson({ content, program_ref: programRef, inputs: values, ...chosen });
  if (Buffer.byteLength(body) > MAX_SUBMISSION_BYTES) {
    const reason = `The program and its inputs are larger than ${MAX_SUBMISSION_BYTES} bytes together.`;
    throw invocationError(reason, SEND_LESS);
  }
  await checkChoices(client, submission);

  const { model, reasoning_effort, repositories, output } = chosen;
  const query = {
    live: 1,
    session,
    environment,
    runtime,
    repositories: repositories && canonicalJson(repositories),
    output_repository: output?.repository,
  };
  return {
    request: { method: "POST", path: ["run"], query, headers: { "X-Session-Id": session }, body },
    summary: {
      model,
      reasoning_effort,
      programRef,
      inputKeys: values && Object.keys(values).sort(),
    },
  };
}
