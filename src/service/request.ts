// What is asked of the service, and the URL that asks it.

export const MIB = 1024 * 1024;

export interface Limits {
  /** For the whole reply, or only until its headers if there is an `idleMs`. */
  replyMs: number;
  idleMs?: number;
  /** The most for the body, or for one event in a stream. */
  maxBytes: number;
}

export const LIMITS = {
  account: { replyMs: 10_000, maxBytes: 64 * 1024 },
  control: { replyMs: 15_000, maxBytes: MIB },
  listing: { replyMs: 30_000, maxBytes: 8 * MIB },
  stream: { replyMs: 30_000, idleMs: 45_000, maxBytes: MIB },
  download: { replyMs: 30_000, idleMs: 45_000, maxBytes: 64 * MIB },
} satisfies Record<string, Limits>;

export interface ServiceRequest {
  kind: keyof typeof LIMITS;
  /** Default: GET. */
  method?: "POST";
  path: readonly string[];
  query?: Query;
  headers?: Readonly<Record<string, string>>;
  /** Canonical JSON. */
  body?: string;
  /** Sent without the key. */
  anonymous?: boolean;
  /** What a 404 would be about. */
  resource?: { kind: string; id: string };
}

type Query = Readonly<Record<string, string | number | undefined>>;

function encode(part: string): string {
  return encodeURIComponent(part).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

export function buildUrlPath(segments: readonly string[], query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encode(String(value))}`,
  );
  return `/${segments.map(encode).join("/")}${pairs.length > 0 ? "?" : ""}${pairs.join("&")}`;
}
