const LINE_FEED = 0x0a;

export class LineTooLong extends Error {
  constructor(readonly observedBytes: number) {
    super(`a line passed ${observedBytes} bytes`);
  }
}

/**
 * Cuts bytes into lines at LF alone; `readline` would also cut at U+2028 inside JSON strings.
 * It decodes whole lines only, so a character may arrive in pieces, and takes linear time.
 */
export class LineSplitter {
  #pieces: Uint8Array[] = [];
  #heldBytes = 0;

  constructor(readonly maxLineBytes: number) {}

  /** The lines that this chunk completes. Throws LineTooLong. */
  push(chunk: Uint8Array): string[] {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const [first, last] = [bytes.indexOf(LINE_FEED), bytes.lastIndexOf(LINE_FEED)];
    this.#hold(first === -1 ? bytes : bytes.subarray(0, first));
    if (first === -1) return [];
    const lines = bytes.toString("utf8", first, last).split("\n");
    lines[0] = this.end();
    if (bytes.length > this.maxLineBytes) {
      for (const line of lines) this.#check(Buffer.byteLength(line));
    }
    this.#hold(bytes.subarray(last + 1));
    return lines;
  }

  /** What follows the last line feed. */
  end(): string {
    const rest = Buffer.concat(this.#pieces).toString();
    this.#pieces = [];
    this.#heldBytes = 0;
    return rest;
  }

  #hold(piece: Uint8Array): void {
    this.#pieces.push(piece);
    this.#heldBytes += piece.length;
    this.#check(this.#heldBytes);
  }

  #check(lineBytes: number): void {
    if (lineBytes > this.maxLineBytes) throw new LineTooLong(lineBytes);
  }
}
