export function withoutV1(providerUrl: string): string {
  return providerUrl.replace(/\/v1$/, "");
}

/** A gateway whose path ends in a version of its own, such as /api/v4, keeps it. */
export function withV1(providerUrl: string): string {
  return /\/v\d+\w*$/.test(new URL(providerUrl).pathname) ? providerUrl : `${providerUrl}/v1`;
}
