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
    const lines: string[] = [];
    let start = 0;
    for (let end = bytes.indexOf(LINE_FEED); end !== -1; end = bytes.indexOf(LINE_FEED, start)) {
      if (this.#heldBytes === 0 && end - start <= this.maxLineBytes) {
        lines.push(bytes.toString("utf8", start, end));
      } else {
        this.#hold(bytes.subarray(start, end));
        lines.push(this.end());
      }
      start = end + 1;
    }
    if (start < bytes.length) this.#hold(bytes.subarray(start));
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
    if (this.#heldBytes > this.maxLineBytes) throw new LineTooLong(this.#heldBytes);
  }
}
