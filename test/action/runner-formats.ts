// How GitHub's runner reads what a step writes.

/** `NAME=VALUE`, or `NAME<<DELIMITER` and the lines up to that. The last of a name wins. */
export function readOutputs(text: string) {
  const outputs: Record<string, string> = {};
  const lines = text.split("\n");
  while (lines.length > 0) {
    const line = lines.shift();
    if (!line) continue;
    const [, name, sign, rest] = /^(.+?)(=|<<)(.*)$/s.exec(line);
    const end = lines.indexOf(rest);
    if (sign === "<<" && end < 0) throw new Error(`Matching delimiter not found: ${rest}`);
    outputs[name] =
      sign === "="
        ? rest
        : lines
            .splice(0, end + 1)
            .slice(0, -1)
            .join("\n");
  }
  return outputs;
}

/** The names of the workflow commands in one stream that it would obey. */
export function readCommands(text: string) {
  const obeyed: string[] = [];
  let resumeAt: string | undefined;
  for (const line of text.split(/[\r\n]/)) {
    const [, name, data] =
      /^\s*::([\w-]+)(?: .*?)?::(.*)/.exec(line) ?? /##\[([\w-]+)[^\]]*\](.*)/.exec(line) ?? [];
    if (!name) continue;
    if (resumeAt) resumeAt = name === resumeAt ? undefined : resumeAt;
    else if (name === "stop-commands") resumeAt = data;
    else obeyed.push(name);
  }
  if (resumeAt) throw new Error("Commands were stopped, and never resumed.");
  return obeyed;
}
