// Linux only. Orphans below a subreaper become its children, so nothing can leave its tree.
import { dlopen } from "bun:ffi";

const PR_SET_CHILD_SUBREAPER = 36;
const P_ALL = 0;
const WNOHANG = 1;
const WEXITED = 4;
const WNOWAIT = 0x1000000;
const SIGINFO_WORDS = 32;
const SIGINFO_PID_WORD = 4;

// musl's loader answers to this name as well.
const libc = dlopen("libc.so.6", {
  prctl: { args: ["i32", "u64", "u64", "u64", "u64"], returns: "i32" },
  waitid: { args: ["i32", "u32", "ptr", "i32"], returns: "i32" },
  waitpid: { args: ["i32", "ptr", "i32"], returns: "i32" },
}).symbols;

export function becomeSubreaper(): boolean {
  return libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) === 0;
}

/** Looks without reaping: the pid of a dead child, 0 if all live, undefined if there are none. */
export function peekAtChildren(): number | undefined {
  const info = new Int32Array(SIGINFO_WORDS);
  const found = libc.waitid(P_ALL, 0, info, WEXITED | WNOHANG | WNOWAIT) === 0;
  return found ? info[SIGINFO_PID_WORD] : undefined;
}

/** By pid, because waiting for any child would steal the status that Bun waits for. */
export function reap(pid: number): void {
  libc.waitpid(pid, null, WNOHANG);
}
