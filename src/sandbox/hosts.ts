// The entries of `--allow-host`, and whether one covers an address.

export interface Address {
  /** In lower case and in ASCII. An IPv6 address has its brackets. */
  host: string;
  /** Undefined stands for any. */
  port: number | undefined;
}

/** Undefined unless `text` is a host, with or without a port. */
export function parseAddress(text: string): Address | undefined {
  const host = URL.parse(`http://${text}`)?.hostname.replace(/\.$/, "");
  const port = /:(\d+)$/.exec(text)?.[1];
  return host ? { host, port: port ? Number(port) : undefined } : undefined;
}

/** `*.example.com` covers every name below example.com, but not that name itself. */
export function isCovered(entries: readonly string[], { host, port }: Address): boolean {
  return entries.map(parseAddress).some((entry) => {
    if (!entry || (entry.port ?? port) !== port) return false;
    return entry.host.startsWith("*.") ? host.endsWith(entry.host.slice(1)) : host === entry.host;
  });
}
