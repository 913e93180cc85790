/** The value that `memory` holds for `key`, which is found and stored the first time. */
export async function memoize<Key, Value>(
  memory: Map<Key, Value>,
  key: Key,
  find: () => Promise<Value>,
): Promise<Value> {
  const value = memory.get(key) ?? (await find());
  memory.set(key, value);
  return value;
}
