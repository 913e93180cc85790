// A tar.gz whose bytes depend on its members alone. The system's tar differs between Linux and
// macOS, and Bun.Archive cannot mark a file executable.

export interface Member {
  /** Up to 100 bytes, below the archive's one directory. */
  path: string;
  content: Uint8Array;
  executable?: boolean;
}

const BLOCK_BYTES = 512;
const MAX_DIRECTORY_BYTES = 155;
const MODIFIED_SECONDS = Date.UTC(2000, 0, 1) / 1000;

/** Where the fields of a ustar header start. */
const AT = {
  name: 0,
  mode: 100,
  uid: 108,
  gid: 116,
  size: 124,
  modified: 136,
  checksum: 148,
  type: 156,
  magic: 257,
  prefix: 345,
};

function formatOctal(value: number, digits: number): string {
  return `${value.toString(8).padStart(digits, "0")}\0`;
}

function encodeHeader(directory: string, { path, content, executable }: Member): Buffer {
  const block = Buffer.alloc(BLOCK_BYTES);
  block.write(path, AT.name);
  block.write(formatOctal(executable ? 0o755 : 0o644, 7), AT.mode);
  block.write(formatOctal(0, 7), AT.uid);
  block.write(formatOctal(0, 7), AT.gid);
  block.write(formatOctal(content.length, 11), AT.size);
  block.write(formatOctal(MODIFIED_SECONDS, 11), AT.modified);
  block.write("0", AT.type);
  block.write("ustar\x0000", AT.magic);
  block.write(directory, AT.prefix);
  // The checksum counts its own field as spaces.
  block.write(" ".repeat(8), AT.checksum);
  const sum = block.reduce((total, byte) => total + byte, 0);
  block.write(formatOctal(sum, 6), AT.checksum);
  return block;
}

export function packTarGz(directory: string, members: readonly Member[]): Uint8Array {
  if (Buffer.byteLength(directory) > MAX_DIRECTORY_BYTES) {
    throw new Error(`${directory} is too long a name for an archive. Use a shorter version.`);
  }
  const blocks = members.flatMap((member) => [
    encodeHeader(directory, member),
    member.content,
    Buffer.alloc((BLOCK_BYTES - (member.content.length % BLOCK_BYTES)) % BLOCK_BYTES),
  ]);
  const tar = Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK_BYTES)]);
  return Bun.gzipSync(tar, { library: "libdeflate" });
}
