// These harnesses need the meter, so a wrapper takes their first run of the two past it.
import type { Harness } from "../../../src/harness/harness.ts";
import { shellWords } from "../../../src/platform/shell-words.ts";
import { type RunOptions, Scratch } from "../../support/scratch.ts";
import { type Case, type Differences, describeSameRequests } from "../same-requests.ts";

class AlwaysMetered extends Scratch {
  override spawn(args: readonly string[], options: RunOptions = {}) {
    return super.spawn(args, { ...options, env: { ...options.env, PROSE_METER: undefined } });
  }
}

interface Wrapper {
  executable(): string;
  /** Shell that puts the vendor's address and key in the place of the meter's. */
  bypass: string;
}

export function describeSameAcpRequests(
  name: string,
  harness: Harness,
  { executable, bypass }: Wrapper,
  cases: Record<string, Case>,
  differences?: Differences,
) {
  function install() {
    const box = new AlwaysMetered();
    const done = `${box.root}/bypassed`;
    const once = `if [ "$1" != --version ] && [ ! -e ${done} ]; then touch ${done}; ${bypass}; fi`;
    box.script(harness.executable, `${once}\nexec ${shellWords([executable()])} "$@"`);
    return box;
  }
  describeSameRequests(name, { ...harness, needsMeter: false }, install, cases, differences);
}
