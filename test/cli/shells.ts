// Real shells, asked what they complete once they have loaded a script.
import { join } from "node:path";
import { finish, type Scratch, until } from "../support/scratch.ts";

const PROMPT = "ready>";

/** Types at the prompt of an interactive shell, and returns the screen once it shows `awaited`. */
async function type(box: Scratch, argv: string[], keys: string, awaited: string) {
  let screen = "";
  await using terminal = new Bun.Terminal({
    cols: 200,
    rows: 200,
    data: (_, bytes) => {
      screen += Buffer.from(bytes);
    },
  });
  const env = { ...box.env, TERM: "vt100", PS1: PROMPT, ZDOTDIR: box.home };
  const shell = Bun.spawn(argv, { cwd: box.workspace, env, terminal });
  try {
    await until(() => screen.includes(PROMPT));
    terminal.write(keys);
    await until(() => screen.includes(awaited));
    return Bun.stripANSI(screen);
  } finally {
    shell.kill("SIGKILL");
    await shell.exited;
  }
}

async function output(box: Scratch, argv: string[]) {
  const env = box.env;
  const child = Bun.spawn(argv, { cwd: box.workspace, env, stdio: ["ignore", "pipe", "pipe"] });
  const { stdout, stderr } = await finish(child);
  if (stderr) throw new Error(stderr);
  return stdout.split("\n").filter(Boolean);
}

/** Defined after the script is loaded, so that Enter shows the completed words. */
const ECHO = `prose() { printf '<%s>' "$@"; printf '%s\\n' .END; }`;

function bashArgv(box: Scratch, load: string) {
  const rc = box.write(join(box.home, "bashrc"), `${load}\n${ECHO}\nPS1='${PROMPT}'`);
  return ["bash", "--rcfile", rc, "-i"];
}

/** `load` comes after compinit, unless it runs that itself. */
function zshArgv(box: Scratch, load: string, more = "") {
  const compinit = load.includes("compinit") ? "" : "autoload -U compinit; compinit -u";
  box.write(join(box.home, ".zshrc"), ["bindkey -e", compinit, load, ECHO, more].join("\n"));
  return ["zsh", "--no-globalrcs", "-i"];
}

/** The arguments that prose gets once `line`, with its tabs, is typed and entered. */
export async function entered(box: Scratch, shell: "bash" | "zsh", load: string, line: string) {
  const argv = shell === "bash" ? bashArgv(box, load) : zshArgv(box, load);
  const screen = await type(box, argv, `${line}\n`, ">.END");
  return /<(.*)>\.END/.exec(screen)[1].split("><");
}

/** Notes each match that zsh's completion system adds, and marks the end of a listing. */
const ZSH_SPY = `compadd() {
  local -a found
  if (( ! \${@[(I)-[OAD]]} )); then builtin compadd -O found "$@"; print -rl -- $found >> ~/matches; fi
  builtin compadd "$@"
}
finished() { print -n END. }; zle -N finished; bindkey '^T' finished`;

/** The screen once zsh has listed its choices for `line`. */
export function zshListing(box: Scratch, load: string, line: string) {
  box.write(join(box.home, "matches"), "");
  return type(box, zshArgv(box, load, ZSH_SPY), `${line}\x04\x14`, "END.");
}

/** Each is a word, a tab and its description. */
export function fishListing(box: Scratch, load: string, line: string) {
  return output(box, ["fish", "--no-config", "-c", `${load}; complete -C "$argv[1]"`, line]);
}

const BASH_CALL = `COMP_LINE=$1 COMP_POINT=\${#1} last=$2; shift 2
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_prose prose "$last"; printf '%s\\n' "\${COMPREPLY[@]}"`;

/** What each shell offers for the end of `line`, without any `--option=` or final slash. */
export const offered = {
  bash(box: Scratch, load: string, line: string) {
    const words = line.match(/[=:]+|[^ =:]+|(?<= )$/g);
    const last = /[^ =:]*$/.exec(line)[0];
    return output(box, ["bash", "-c", `${load}\n${BASH_CALL}`, "bash", line, last, ...words]);
  },
  async zsh(box: Scratch, load: string, line: string) {
    await zshListing(box, load, line);
    const matches = box.read(join(box.home, "matches")).split("\n").filter(Boolean);
    return [...new Set(matches.map((match) => match.replaceAll("\\", "")))];
  },
  async fish(box: Scratch, load: string, line: string) {
    const listing = await fishListing(box, load, line);
    return listing.map((entry) => entry.replace(/^--[\w-]+=|\/?(\t.*)?$/g, ""));
  },
};
