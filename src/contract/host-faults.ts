/** One way in which the machine can fail us. */
export interface HostFault {
  /** The error codes of a system call, and of SQLite. */
  codes: readonly string[];
  /** What other programs print for it, beside those codes. */
  words: RegExp;
  cause: string;
  action: string;
}

export const hostFaults: readonly HostFault[] = [
  {
    codes: ["ENOSPC", "EDQUOT", "SQLITE_FULL"],
    words: /no space left on device|dis[ck] quota exceeded|disk is full/i,
    cause: "A disk is full.",
    action: "Free some space there, or use another disk. `df` and `df -i` show what is full.",
  },
  {
    codes: ["EFBIG"],
    words: /SIGXFSZ/,
    cause: "A file has reached the largest size allowed.",
    action: "Raise `ulimit -f`.",
  },
  {
    codes: ["EROFS"],
    words: /^$./,
    cause: "A file system is read-only.",
    action: "Use a directory that can be written.",
  },
  {
    codes: ["EIO", "ESTALE", "ENOTCONN", "SQLITE_IOERR"],
    words: /input\/output error/i,
    cause: "A disk or mount does not work.",
    action: "Check it, or use another.",
  },
  {
    codes: ["EMFILE", "ENFILE"],
    words: /too many open files|\bError 24\b/i,
    cause: "There are too few file descriptors.",
    action: "Raise `ulimit -n`, or run less at once.",
  },
  {
    codes: ["EAGAIN"],
    words: /cannot fork|resource temporarily unavailable/i,
    cause: "No more processes can be started.",
    action: "Raise `ulimit -u` or the container's limit on processes, or run less at once.",
  },
  {
    codes: ["ENOMEM"],
    words: /cannot allocate memory|out of memory/i,
    cause: "There is too little memory.",
    action: "Raise the limit on memory, or run less at once.",
  },
];
