// A scratch machine in which dist/prose-dev talks to a stand-in service.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../../src/platform/digest.ts";
import { PROSE_DEV } from "../../support/binaries/prose-dev.ts";
import { testIf, testWith } from "../../support/needs.ts";
import { type RunOptions, Scratch } from "../../support/scratch.ts";
import { KEY, StandIn } from "./stand-in.ts";

export const PROGRAM = "# Hello\n\nSay héllo.\n";
export const SESSION = "11111111-2222-4333-8444-555555555555";
export const SUBMIT = ["run", "submit", "hello.md", "--yes"];
export const NO_KEY = { env: { OPENPROSE_API_KEY: undefined } };

export const serviceTest = testWith("openssl");

/** On macOS, a command without a key would ask the real Keychain. */
export const keylessTest =
  process.platform === "linux" ? serviceTest : testIf(false, "needs Linux");

class World extends Scratch {
  readonly digest: string;
  readonly journal: string;

  constructor(readonly service: StandIn) {
    super();
    this.digest = sha256(service.origin).slice(0, 16);
    this.journal = join(this.home, `.local/state/openprose/cli/custom-${this.digest}/runs`);
    this.write("hello.md", PROGRAM);
    Object.assign(this.env, {
      OPENPROSE_API_URL: service.origin,
      OPENPROSE_API_KEY: KEY,
      NODE_EXTRA_CA_CERTS: this.write(join(this.root, "ca.pem"), service.ca),
      // No bus is there, so no test can reach a key store that it did not start.
      DBUS_SESSION_BUS_ADDRESS: `unix:path=${this.root}/no-bus`,
    });
  }

  override spawn(args: readonly string[], options?: RunOptions) {
    return super.spawn(args, { binary: PROSE_DEV, ...options });
  }

  human(words: readonly string[], options?: RunOptions) {
    return this.prose(["cli", ...words], options);
  }

  jsonl(words: readonly string[], options?: RunOptions) {
    return this.prose(["--output", "jsonl", "cli", ...words], options);
  }

  /** The envelope's fields, beside the exit code. */
  json(words: readonly string[], options?: RunOptions) {
    return this.envelope(["--output", "json", "cli", ...words], options);
  }

  async envelope(argv: readonly string[], options?: RunOptions) {
    const { exitCode, json } = await this.prose(argv, options);
    return { exitCode, ...json };
  }

  entries() {
    const names = existsSync(this.journal) ? readdirSync(this.journal) : [];
    return names
      .filter((name) => name.endsWith(".json"))
      .map((name) => JSON.parse(this.read(join(this.journal, name))));
  }

  override [Symbol.dispose]() {
    this.service[Symbol.dispose]();
    super[Symbol.dispose]();
  }
}

export async function createWorld() {
  return new World(await new StandIn().listen());
}

/** What `World.json` gives for a failure, for `toMatchObject`. */
export function failure(exitCode: number, code: string, details?: object) {
  return { exitCode, result: null, problem: { code, exitCode, ...(details && { details }) } };
}
