// The branches of the user's own repository. Git is run there only to ask about refs, and to add one.
import { type GitProgram, runGit } from "./git.ts";
import type { Repository } from "./work-tree.ts";

/** Creating a ref would run a hook. */
const RUNS_NOTHING = ["core.hooksPath=/dev/null", "core.fsmonitor=false"];

export type Author = Record<"name" | "email", string>;

/** A CI job often has no name or address, and git would then refuse to commit. */
export function chooseAuthor({ config }: Repository): Author {
  return {
    name: config.get("user.name") || "prose",
    email: config.get("user.email") || "prose@localhost",
  };
}

export class Branches {
  constructor(
    private readonly program: GitProgram,
    private readonly repository: Repository,
  ) {}

  /** Undefined before the first commit. */
  async readHead(): Promise<string | undefined> {
    const head = await this.#run(["rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"]);
    return head || undefined;
  }

  async isValid(name: string): Promise<boolean> {
    // Git answers with another name for one such as `@{-1}`.
    const answer = await this.#run(["check-ref-format", "--branch", name]).catch(() => {});
    return answer === name && name !== "@";
  }

  /** The branch that has this name, or keeps it from being used, as `a` and `a/b/c` do for `a/b`. */
  async findInTheWay(name: string): Promise<string | undefined> {
    const first = `refs/heads/${name.split("/")[0]}`;
    const names = await this.#run(["for-each-ref", "--format=%(refname:lstrip=2)", first]);
    const holds = (outer: string, inner: string): boolean => `${inner}/`.startsWith(`${outer}/`);
    return names.split("\n").find((other) => holds(other, name) || holds(name, other));
  }

  /** Throws if the branch exists. `pack` has the objects that the repository lacks. */
  async add(name: string, commit: string, pack: Buffer): Promise<void> {
    await this.#run(["unpack-objects", "-q"], pack);
    await this.#run(["update-ref", "--no-deref", "-m", "prose", `refs/heads/${name}`, commit, ""]);
  }

  async #run(args: string[], input?: Buffer): Promise<string> {
    const { config, directories } = this.repository;
    // A newer git also takes hooks from its settings.
    const hooks = config.keys().flatMap((key) => /^hook\..+\.(?=command$)/.exec(key) ?? []);
    const off = [...RUNS_NOTHING, ...hooks.map((hook) => `${hook}enabled=false`)];
    const env = {
      ...this.program.userEnv,
      // A partial clone would fetch what it lacks, by a command that its settings name.
      GIT_ALLOW_PROTOCOL: "none",
      GIT_DIR: directories?.own ?? "",
      GIT_CONFIG_PARAMETERS: off.map((one) => `'${one.replaceAll("'", "'\\''")}'`).join(" "),
    };
    return `${await runGit(this.program, args, { env, input })}`.trim();
  }
}
