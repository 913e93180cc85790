// GitHub Actions obeys `::name::` at the start of a line of a step's output, and `##[name]` anywhere.

/** The last character of each marker. Any byte outside printable ASCII may be part of a space. */
const MARKER_END = /:(?<=(?:^|[\r\n])[^!-~\r\n]*::)|\[(?<=##\[)/g;

/** As much of the last line as a marker that goes on in the next piece could depend on. */
function keepLineEnd(text: string): string {
  const line = text.slice(Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1);
  return /^[^!-~]*:?$/.test(line) ? line.slice(-1) : `x${line.slice(-2)}`;
}

/**
 * A filter for one stream, which writes the last character of each marker as a `\u` escape. JSON
 * keeps its value, since it can hold a marker only inside a string.
 */
export function createWorkflowCommandFilter(): (bytes: Uint8Array) => Uint8Array {
  let before = "";
  return (bytes) => {
    const skipped = before.length;
    const text =
      before + Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
    before = keepLineEnd(text);
    const safe = text.replace(MARKER_END, (last, at: number) =>
      at < skipped ? last : `\\u00${last.charCodeAt(0).toString(16)}`,
    );
    return safe.length === text.length ? bytes : Buffer.from(safe.slice(skipped), "latin1");
  };
}
