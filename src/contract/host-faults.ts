/** One way in which the machine can fail us. */
export interface HostFault {
  /** The error codes of a system call, and of SQLite. */
  codes: readonly string[];
  /** What other programs print for it. */
  words?: RegExp;
  cause: string;
  action: string;
}

export const hostFaults: readonly HostFault[] = [
  {
    codes: ["ENOSPC", "EDQUOT", "SQLITE_FULL"],
    words: /\bENOSPC\b|no space left on device|dis[ck] quota exceeded|disk is full/i,
    cause: "A disk is full.",
    action: "Free some space there, or use another disk. `df` and `df -i` show what is full.",
  },
  {
    codes: ["EFBIG"],
    words: /\bEFBIG\b|SIGXFSZ/,
    cause: "A file has reached the largest size allowed.",
    action: "Raise `ulimit -f`.",
  },
  {
    codes: ["EROFS"],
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
    words: /\bE[MN]FILE\b|too many open files|out of file descriptors|: Error 24$/i,
    cause: "There are too few file descriptors.",
    action: "Raise `ulimit -n`, or run less at once.",
  },
  {
    codes: ["EAGAIN"],
    words:
      /\bspawn.* EAGAIN|cannot fork|failed to (create|spawn|start) [\w ]*thread|thread_create|resource temporarily unavailable/i,
    cause: "No more processes can be started.",
    action: "Raise `ulimit -u` or the container's limit on processes, or run less at once.",
  },
  {
    codes: ["ENOMEM"],
    // Bun turns its JIT off when it cannot reserve the memory for it.
    words: /\bENOMEM\b|cannot allocate memory|out of memory|requires the JIT/i,
    cause: "There is too little memory.",
    action:
      "Raise `ulimit -v`, `ulimit -d` or the container's limit on memory, or run less at once.",
  },
];

/** The next step when bubblewrap, ours or a harness's, is denied a namespace. */
export const ALLOW_NAMESPACES =
  "Allow user namespaces: on Ubuntu, `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, see the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone.";
