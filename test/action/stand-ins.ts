// Stand-ins for whatever would change this machine or need a registry. They come first on PATH.
import { join } from "node:path";
import { ROOT } from "../../build/script.ts";
import { shellWords } from "../../src/platform/shell-words.ts";
import type { Scratch } from "../support/scratch.ts";

/** How npm is asked for a pin's one dependency. */
export const toSpec = (pin: object) => Object.entries(pin)[0].join("@");

/** `packages` are the executables that npm has, by the last words of the command that installs them. */
export function installStandIns(box: Scratch, packages: Record<string, Record<string, string>>) {
  const [calls, seen] = [box.write("../calls", ""), box.write("../installers-saw", "")];
  const restriction = box.write("../restriction", "1\n");
  const record = `echo "\${0##*/} $*" >> ${calls}`;
  const look = `{ env; pwd; } >> ${seen}`;
  box.script("id", "echo 1001");
  box.script("sudo", `echo sudo >> ${calls}; shift; exec "$@"`);
  box.script("apt-get", `${record}; [ "$1" = update ] || ${look}`);
  box.script(
    "sysctl",
    `[ "$1" = -n ] && exec cat ${restriction}; ${record}; echo "\${2#*=}" > ${restriction}`,
  );

  const installs = Object.entries(packages).map(([specs, executables]) => {
    const links = Object.entries(executables).map(
      ([name, path]) => `ln -s ${shellWords([path])} "$4/bin/${name}"`,
    );
    return `*" ${specs}") ${links.join("; ")} ;;`;
  });
  box.script(
    "npm",
    `${record}; ${look}
[ "$1" = ci ] && exec ln -s ${shellWords([join(ROOT, "node_modules")])} node_modules
[ "$1 $2 $3" = "install -g --prefix" ] && mkdir -p "$4/bin" || exit 1
case "$*" in
${installs.join("\n")}
*) echo "npm error 404 Not Found" >&2; exit 1 ;;
esac`,
  );
}
