// The operating system's store: the Secret Service on Linux, the Keychain on macOS.
import { interrupted, messageOf, RunnerError, systemErrorCode } from "../contract/errors.ts";
import { unlessAborted, within } from "../platform/timers.ts";
import type { Endpoint } from "./endpoint.ts";

const STORE_LIMIT_MS = 10_000;

function keyStoreError(cause: string): RunnerError {
  return new RunnerError("CREDENTIAL_STORE_UNAVAILABLE", { reason: `The key store ${cause}` });
}

export class KeyStore {
  readonly #item: { service: string; name: string };

  constructor(
    endpoint: Endpoint,
    private readonly interrupt: AbortSignal,
  ) {
    this.#item = { service: `org.openprose.cli.${endpoint.name}`, name: "api-key" };
  }

  read(): Promise<string | null> {
    return this.#ask(() => Bun.secrets.get(this.#item));
  }

  save(key: string): Promise<void> {
    return this.#ask(() => Bun.secrets.set({ ...this.#item, value: key }));
  }

  async remove(): Promise<void> {
    await this.#ask(() => Bun.secrets.delete(this.#item));
  }

  /** A locked store may wait for ever on a prompt that nobody sees. */
  async #ask<Value>(operation: () => Promise<Value>): Promise<Value> {
    const answering = Promise.try(operation).then(
      (value) => ({ value }),
      (error) => {
        if (systemErrorCode(error) !== "ERR_SECRETS_USER_CANCELED") {
          throw keyStoreError(`failed: ${messageOf(error)}`);
        }
        throw new RunnerError("CANCELLED", { reason: "The key store's prompt was dismissed." });
      },
    );
    const answer = await within(STORE_LIMIT_MS, unlessAborted(this.interrupt, answering));
    if (answer) return answer.value;
    if (!this.interrupt.aborted)
      throw keyStoreError(`gave no answer in ${STORE_LIMIT_MS / 1000} s.`);
    throw interrupted(this.interrupt);
  }
}
