/** `[name, value]` for a harness's argv, or nothing when the value is not set. */
export function option(name: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [name, String(value)];
}
