// `[OWNER/]SLUG[@REV]` becomes `owner/slug@<revision id>`, the only form that the service runs.
import * as z from "zod/mini";
import { RunnerError } from "../contract/errors.ts";
import { type Client, ifAnswered } from "./client.ts";
import { ifValid, shaped } from "./wire.ts";

const NAME = "[A-Za-z0-9][\\w.-]{0,99}";
const REVISION_ID = /^[0-9a-f]{16}$/;

export const PROGRAM_REFERENCE = new RegExp(
  `^(?:(${NAME})/)?(${NAME})(?:@([0-9a-f]{16}|[1-9]\\d{0,8}))?$`,
);

const name = shaped(new RegExp(`^${NAME}$`));
const pinSchema = z.object({ owner: name, slug: name, rev_id: shaped(REVISION_ID) });
const revisionSchema = z.extend(pinSchema, { rev: z.int(), commit_id: ifValid(z.string()) });

type Pin = z.infer<typeof pinSchema>;

/** One of the account's own revisions, by number, id or commit; or any, if `rev` is absent. */
async function findRevision(
  client: Client,
  { owner, slug, rev }: { owner?: string; slug: string; rev?: string },
): Promise<Pin | undefined> {
  const resource = { kind: "program", id: slug };
  const { revisions } = await client.json(
    { kind: "control", path: ["programs", slug, "revisions"], resource },
    z.object({ revisions: z.array(revisionSchema) }),
  );
  return revisions
    .filter((one) => !owner || one.owner.toLowerCase() === owner.toLowerCase())
    .find((one) => !rev || [String(one.rev), one.rev_id, one.commit_id].includes(rev));
}

async function readCurrentRevision(client: Client, owner: string, slug: string): Promise<Pin> {
  const resource = { kind: "program", id: `${owner}/${slug}` };
  const { program } = await client.json(
    { kind: "control", path: ["p", owner, slug], resource },
    z.object({ program: pinSchema }),
  );
  return program;
}

async function resolve(client: Client, reference: string): Promise<Pin | undefined> {
  const [, owner, slug = "", rev] = PROGRAM_REFERENCE.exec(reference) ?? [];
  if (owner && !rev) return readCurrentRevision(client, owner, slug);
  const finding = findRevision(client, { owner, slug, rev });
  if (owner && rev && REVISION_ID.test(rev)) {
    // Another account's program is not among our revisions, and is already pinned.
    return (await ifAnswered(finding)) ?? { owner, slug, rev_id: rev };
  }
  const own = await finding;
  return own && !rev ? readCurrentRevision(client, own.owner, slug) : own;
}

export async function pinProgram(client: Client, reference: string): Promise<string> {
  const pin = await resolve(client, reference);
  if (pin) return `${pin.owner}/${pin.slug}@${pin.rev_id}`;
  throw new RunnerError("SERVICE_RESOURCE_NOT_FOUND", {
    reason: `${reference} is not among this account's saved programs.`,
    resource: { kind: "program", id: reference },
    action: "Check the name and revision. Another account's is OWNER/SLUG, or OWNER/SLUG@ID.",
  });
}
