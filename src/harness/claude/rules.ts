// Claude's permission rules, written so that a path or a command stands only for itself.

const LONGEST_COMMAND_CHARACTERS = 500;

function writeRule(tool: string, content: string): string {
  return `${tool}(${content.replace(/[\\()]/g, "\\$&")})`;
}

/**
 * Paths are gitignore patterns. Claude's matcher misreads `\?`, and trims or stops at white space,
 * but passes a hexadecimal escape on to its regular expression.
 */
function escapePath(path: string): string {
  return path
    .replace(/[\\*[\]]/g, "\\$&")
    .replace(/[?\t-\r]| (?=\/|$)/g, (odd) => `\\x${Buffer.from(odd).toString("hex")}`);
}

/** A rule that covers an absolute path, and all that is below it. */
export function writePathRule(tool: "Read" | "Edit", path: string, isDirectory: boolean): string {
  const pattern = isDirectory ? `${escapePath(path).replace(/\/$/, "")}/**` : escapePath(path);
  return writeRule(tool, `/${pattern}`);
}

/** The start of a command that fits in an option, which takes one line. */
function takeHead(command: string): string {
  return command.slice(0, LONGEST_COMMAND_CHARACTERS).replace(/\n.*/s, "");
}

export function hasExactRule(command: string): boolean {
  return !command.includes("*") && takeHead(command) === command;
}

/** Claude reads `\*` only in a rule that also has a wildcard, so the last star stays one. */
export function writeCommandRule(command: string): string {
  if (hasExactRule(command)) return writeRule("Bash", command);
  const head = takeHead(command);
  const pattern = head === command ? command : `${head}*`;
  return writeRule("Bash", pattern.replace(/\\|\*(?=.*\*)/g, "\\$&"));
}

/** Claude splits a flag's value at a space or comma after any `)`, even an escaped one. */
export function fitsInFlag(rule: string): boolean {
  return !rule.includes("\\)");
}

/** The tools that one option names. Claude also takes a list of rules in it. */
export function listTools(rules: string): string[] {
  const names = fitsInFlag(rules) ? rules.replace(/\([^)]*\)*/g, " ") : rules.replace(/\(.*/s, "");
  return names.split(/[\s,]+/).filter((name) => /^[a-z]/i.test(name));
}

/** Whether a rule matches, loosely: the answer only picks which of the user's rules to name. */
export function seemsToCover(rule: string, subject: string): boolean {
  const [, tool, content = "*"] = /^(\w+)(?:\((.*)\))?$/s.exec(rule) ?? [];
  if (tool !== "Read" && tool !== "Edit") {
    const pieces = content.replace(/^domain:|[ :]\*$/g, "").split("*");
    return pieces.every((piece) => subject.includes(piece));
  }
  return new Bun.Glob(`**/${content.replace(/^[~.]?\/+/, "")}{,/**}`).match(subject);
}
