// Installs prose and the harnesses below RUNNER_TEMP, once in a job. No installer sees the workspace.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { listHarnesses } from "./harnesses.mjs";
import { readInput, requireInput } from "./inputs.mjs";
import { explainOptions, listSources } from "./settings.mjs";
import { addToPath, CANNOT_START, runStep, StepError, setOutput } from "./workflow.mjs";

const CHECKOUT = fileURLToPath(new URL("..", import.meta.url));
const SOURCES = ["package.json", "package-lock.json", "build", "src"];
const QUIET = ["--no-audit", "--no-fund", "--loglevel=error"];

/** All that an installer gets, since the job's environment may hold keys. */
const PASSED =
  /^(PATH|HOME|TMPDIR|\w+_PROXY|NPM_CONFIG_\w+|NODE_AUTH_TOKEN|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|CURL_CA_BUNDLE)$/i;

/** Returns the command's stdout. */
function execute([program, ...args], cwd, overrides = {}) {
  const passed = Object.entries(process.env).filter(([name]) => PASSED.test(name));
  const env = { ...Object.fromEntries(passed), ...overrides };
  const { status, stdout, stderr, error } = spawnSync(program, args, { cwd, env });
  if (status === 0) return stdout.toString();
  const reason = error?.message ?? `${stdout}${stderr}`.trim();
  throw new StepError(`\`${program} ${args.join(" ")}\` failed:\n${reason}`, CANNOT_START);
}

/** Compiles a copy, since with `uses: ./` the checkout is the workspace. */
function compileCheckout(root, bin) {
  const copy = fs.mkdtempSync(join(root, "source-"));
  try {
    for (const name of SOURCES)
      fs.cpSync(join(CHECKOUT, name), join(copy, name), { recursive: true });
    execute(["npm", "ci", "--omit=dev", "--include=optional", "--ignore-scripts", ...QUIET], copy);
    execute([process.execPath, "build/npm/first-run.mjs", "--bytecode"], copy);
    fs.renameSync(join(copy, "dist/npm"), bin);
  } finally {
    fs.rmSync(copy, { recursive: true, force: true });
  }
}

function installRelease(root, bin) {
  const source = ["--from", readInput("release"), "--public-key", requireInput("public-key")];
  execute(["sh", join(CHECKOUT, "build/install.sh"), ...source, "--dir", bin], root);
}

/** The version is the one that this prose asks for when it finds none. Its own harness has no package. */
function findPackage(prose, id, root) {
  const argv = [prose, "--no-project-config", "cli", "harness", "list", "--json"];
  const { harnesses } = JSON.parse(execute(argv, root, { PATH: root, HOME: root }));
  const { availability, action } = harnesses.find((harness) => harness.id === id) ?? {};
  if (availability === "available") return undefined;
  const [, name, version] = /npm install -g (\S+)@(\S+)$/.exec(action) ?? [];
  if (!name) throw new StepError(`This prose cannot install ${id} from npm.`, CANNOT_START);
  return { name, version };
}

/** The project's own Bun stays first for the agent. Otherwise it is the one that our tests use. */
function listRuntimes({ needsBun }, root) {
  if (!needsBun || !spawnSync("bun", ["--version"], { cwd: root }).error) return [];
  const { devDependencies } = JSON.parse(fs.readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  return [{ name: "bun", version: devDependencies.bun }];
}

/** Returns the directory of its executable. */
function installHarness(prose, harness, root) {
  const prefix = join(root, harness.preset ?? harness.id);
  const stamp = join(prefix, "installed");
  const own = fs.existsSync(stamp) ? undefined : findPackage(prose, harness.id, root);
  if (own) {
    const packages = [own, ...listRuntimes(harness, root)];
    const specs = packages.map(({ name, version }) => `${name}@${version}`);
    console.log(`Installing ${specs.join(" and ")}`);
    // Several put their executable in place with a script, which a new npm runs only if it is named.
    const allowed = `--allow-scripts=${packages.map(({ name }) => name).join()}`;
    execute(["npm", "install", "-g", "--prefix", prefix, allowed, ...QUIET, ...specs], root);
    fs.writeFileSync(stamp, "");
  }
  return join(prefix, "bin");
}

await runStep(() => {
  const options = listSources();
  const release = readInput("release");
  const origin = JSON.stringify([CHECKOUT, release, readInput("public-key")]);
  const digest = createHash("sha256").update(origin).digest("hex").slice(0, 12);
  const root = join(process.env.RUNNER_TEMP, `prose-${digest}`);
  const bin = join(root, "bin");
  const prose = join(bin, "prose");
  fs.mkdirSync(root, { recursive: true });
  if (!fs.existsSync(prose)) {
    console.log(`Installing prose from ${release ? "the release" : "the action's checkout"}`);
    (release ? installRelease : compileCheckout)(root, bin);
  }
  setOutput("prose", prose);
  const settings = explainOptions(prose, options);
  const harnesses = listHarnesses(settings);
  setOutput("harnesses", harnesses.map(({ id }) => id).join(" "));
  setOutput(
    "may-be-unmetered",
    Boolean(settings.authProfile.value) || settings.meter?.value === false,
  );
  setOutput(
    "harness-bin",
    harnesses.map((one) => installHarness(prose, one, root)).join(delimiter),
  );
  addToPath(bin);
  return 0;
});
