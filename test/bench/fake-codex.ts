// An instant Codex, and the ways to drive it.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { codex } from "../harness/codex/fake.ts";
import { Rig } from "../support/rigs.ts";
import type { Contender } from "./race.ts";

const PEERS = join(import.meta.dir, "node_modules");
const NODE_22 = join(PEERS, "node/bin/node");
const SDK_PEER = join(import.meta.dir, "codex-sdk-peer.mjs");
const VERSION = "0.177.3";
const MESSAGES_PER_WRITE = 1000;

export const THREAD = "019a0000-0000-7000-8000-000000000000";
export const COMPLETED = /"type":"runner\.completed"\}\n$/;
const TURN_COMPLETED = /turn\.completed/;

export const line = (record: object) => `${JSON.stringify(record)}\n`;

/** A record of 500 bytes. */
export const message = (index: number) =>
  line(codex.says(`${index} `.padEnd(425, "The quick brown fox jumps over the lazy dog. ")));

/** It stands for a version manager's shim, whose version is asked on every run. It prints the file `stream`. */
export class FakeCodex extends Rig {
  readonly stream = join(this.root, "stream");
  readonly #executable: string;

  /** `work` is a line of shell that it runs first. */
  constructor(
    private readonly binary: string,
    work = ":",
  ) {
    super("codex");
    const body = `[ "$1" = --version ] && echo 'codex-cli ${VERSION}' && exit
${work}; cat >/dev/null; exec cat ${this.stream}\n`;
    this.#executable = this.write(join(this.bin, "codex"), `#!/bin/sh\n${body}`, 0o755);
    this.env.PROSE_PERMISSION_MODE = "workspace-write";
  }

  willSay(messages: number) {
    this.write(
      this.stream,
      line({ type: "thread.started", thread_id: THREAD }) + line(codex.started),
    );
    for (let first = 0; first < messages; first += MESSAGES_PER_WRITE) {
      const length = Math.min(MESSAGES_PER_WRITE, messages - first);
      appendFileSync(this.stream, Array.from({ length }, (_, at) => message(first + at)).join(""));
    }
    appendFileSync(this.stream, line(codex.completed));
  }

  get viaProse(): Contender {
    return { argv: [this.binary, "--output", "jsonl", "run", "task.md"], proof: COMPLETED };
  }

  via(binary: string): Contender {
    return { ...this.viaProse, argv: this.viaProse.argv.with(0, binary) };
  }

  viaProseWith(...flags: string[]): Contender {
    return { ...this.viaProse, argv: this.viaProse.argv.toSpliced(1, 0, ...flags) };
  }

  /** The harness alone, in the sandbox of `@anthropic-ai/sandbox-runtime`. */
  get viaSandboxRuntime(): Contender {
    const settings = {
      network: { allowedDomains: [], deniedDomains: [] },
      filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
    };
    const file = this.write("../sandbox-runtime.json", JSON.stringify(settings));
    const command = join(PEERS, "@anthropic-ai/sandbox-runtime/dist/cli.js");
    const argv = [NODE_22, command, "--settings", file, this.#executable, "exec"];
    return { argv, proof: TURN_COMPLETED };
  }

  get peers() {
    const headless = join(PEERS, "@roberttlange/headless/dist/cli.js");
    const peer = (...argv: string[]): Contender => ({ argv, proof: TURN_COMPLETED });
    return {
      bare: peer(this.#executable, "exec"),
      "codex-sdk on Node": peer(NODE_22, SDK_PEER, this.#executable),
      "codex-sdk on Bun": peer(process.execPath, SDK_PEER, this.#executable),
      headless: peer(NODE_22, headless, "codex", "--prompt", "run task.md", "--json"),
    };
  }
}
