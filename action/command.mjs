// From the inputs to the arguments and environment of prose.
import { delimiter, join } from "node:path";
import { listHarnesses } from "./harnesses.mjs";
import { readChoice, readInput, readSwitch, readWords } from "./inputs.mjs";
import { explainOptions, listSources } from "./settings.mjs";
import { CANNOT_START, StepError } from "./workflow.mjs";

/** Whether the workflow or its config gave this setting, so that no default of ours may replace it. */
function isGiven(setting) {
  return ["flag", "named-config"].includes(setting?.source.kind);
}

/** The agent gets `workspace`, unless the `settings` that the user gave say what it may do. */
function chooseAccess({ withoutSandbox, needsLinux }, settings) {
  const { access, permissionMode } = settings;
  const input = readChoice("sandbox", ["auto", "true", "false"]);
  const choice =
    input === "auto" && isGiven(settings.sandbox) ? String(settings.sandbox.value) : input;
  const isLinux = process.env.RUNNER_OS === "Linux";
  // A level brings its own sandbox, and a permission mode does not.
  const confines = choice === "true" || (choice === "auto" && isLinux && permissionMode);
  const sandbox = confines ? ["--sandbox"] : [];
  if (access || permissionMode) return sandbox;
  if (input === "false" || (choice === "auto" && needsLinux && !isLinux)) return withoutSandbox;
  return [...sandbox, "--access", "workspace"];
}

function chooseStrictness({ strict, onDenial }) {
  const choice = readChoice("strict", ["auto", "true", "false"]);
  if (choice !== "auto") return choice === "true" ? ["--strict"] : [];
  if (isGiven(strict)) return [];
  // Only as a flag does the config's on_denial outrank --strict.
  return ["--strict", ...(isGiven(onDenial) ? [`--on-denial=${onDenial.value}`] : [])];
}

/** Another harness would refuse the flag of a profile, so with one to fall back on, the preset gives it. */
function chooseId([{ id, keys, nativeProfile, preset }, ...others], settings) {
  const isMixed = others.some((other) => other.keys !== keys);
  return nativeProfile && isMixed && !isGiven(settings.nativeProfile) ? preset : id;
}

function chooseTools({ id, preset, nativeProfile }, settings) {
  const isLeft = !nativeProfile || isGiven(settings.nativeProfile) || id === preset;
  return isLeft ? [] : ["--native-profile", nativeProfile];
}

/** Without `program`, the config's argv is the command. */
function chooseWords({ argv }) {
  const [program, words] = [readInput("program"), readWords("arguments")];
  if (program) return ["run", program.replace(/^-/, "./-"), ...words];
  if (argv && words.length === 0) return [];
  throw new StepError(
    `The input program is required, ${argv ? "since arguments are given" : "unless a config has argv"}.`,
  );
}

/** Never a guess among providers, which could send one's key to another. */
function chooseProfile({ id, keys, modelNamesProfile }, model) {
  const profiles = Object.keys(keys);
  if (!modelNamesProfile) return profiles[0];
  const [provider] = (model ?? "").split("/");
  if (profiles.includes(provider)) return provider;
  throw new StepError(
    `${id} needs a model written as PROVIDER/MODEL, where PROVIDER is one of: ${profiles.join(", ")}. For any other, add --auth-profile to the options.`,
  );
}

function placeKey({ keys }, profile) {
  const key = readInput("api-key");
  if (!key) return {};
  if (Object.hasOwn(keys, profile)) return { [keys[profile]]: key };
  throw new StepError(
    `The input api-key fits only these auth profiles: ${Object.keys(keys).join(", ")}. For ${profile}, set its variables with env.`,
  );
}

/** A job must not learn only after its first try that a fallback has nobody to pay. */
function requireKeys(others, env) {
  for (const { id, preset = id, keys } of others) {
    if (preset !== id)
      throw new StepError(
        `A fallback on ${id} needs a login. Write ${preset}:MODEL, which takes a key.`,
      );
    const variables = Object.values(keys);
    if (variables.some((name) => env[name])) continue;
    throw new StepError(
      `The fallback on ${id} has no key. Set ${variables[0]} with env, from a secret.`,
      CANNOT_START,
    );
  }
}

/** `directory` takes the log and any patch. */
export function buildCommand(prose, directory) {
  const [model, access] = [readInput("model"), readInput("access")];
  const given = [
    ...(readSwitch("patch") ? ["--patch", join(directory, "changes.patch")] : []),
    ...(model ? [`--model=${model}`] : []),
    ...(access ? [`--access=${access}`] : []),
    ...listSources(),
  ];
  const settings = explainOptions(prose, given);
  const id = chooseId(listHarnesses(settings), settings);
  const [harness, ...others] = listHarnesses({ ...settings, harness: { value: id } });
  const namedProfile = settings.authProfile.value;
  const profile = namedProfile ?? chooseProfile(harness, settings.model.value);
  const args = [
    ...given,
    ...(isGiven(settings.verbose) ? [] : ["--verbose"]),
    ...(isGiven(settings.logDir) ? [] : ["--log-dir", join(directory, "logs")]),
    ...(namedProfile ? [] : ["--auth-profile", profile]),
    ...chooseStrictness(settings),
    ...["--harness", id, ...chooseTools(harness, settings)],
    ...chooseAccess(harness, settings),
    ...["--output", "json", ...chooseWords(settings)],
  ];
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^INPUT_/.test(name))),
    PATH: [readInput("harness-bin"), process.env.PATH].join(delimiter),
    ...placeKey(harness, profile),
  };
  requireKeys(others, env);
  return { args, env };
}
