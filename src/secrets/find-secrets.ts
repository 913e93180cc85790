// Tells which parts of a variable, a header, a URL or a file of settings may be secret. It opens
// no file, but looks whether a value is the path of one.
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { REDACTED } from "./redaction.ts";

const SECRET_NAME =
  /KEY(?!BOARD|WORD|MAP|RING)|TOKEN(?!IZ)|SECRET|PASS(W|PHRASE)|CREDENTIAL|COOKIE|WEBHOOK|HEADERS?$|(^|_)(AUTH|AUTHORIZATION|PAT|PASS|PWD|PIN|JWT|DSN)$/i;
/** A name that says where a secret is, and holds none. */
const POINTER_NAME = /_(FILE|PATH|DIR|HOME|BRANCH|REF|REF_NAME)$/i;
/** The names under which even a number is secret. In MAX_THINKING_TOKENS it is only a limit. */
const NUMERIC_SECRET_NAME = /PASS|PWD|PIN$|SECRET|KEY$|TOKEN$/i;
/** How the tokens of well-known issuers begin. */
const ISSUED_TOKEN = /^(sk-|gh[opsur]_|github_pat_|glpat-|xox[abp]-|npm_|hf_|eyJ)[\w.-]{16,}$/;
const SWITCH = /^(true|false|yes|no|on|off|null|none|auto|enabled|disabled|always|never)$/i;
const PLAIN_WORD = /^[A-Za-z][a-z]{0,11}$/;
const NUMBER = /^-?\d{1,9}(\.\d+)?(ms|[smhdk])?$/i;

const USER_INFO = /(?<![a-z])([a-z]+):\/\/([^\s/?#@:]*)(?::([^\s/]*))?@/gi;
const PROXY_PASSWORD = /^(?:\w+:\/\/)?[^:]*:(.+)@/;
/** As in `-Dhttp.proxyPassword=x`, `?token=x` and `Server=a;Password=x`. */
const ASSIGNMENT = /(?<![\w.-])([\w.-]+)=([^\s&;,"']+)/g;

/** Whether the value is worth hiding at all, as `false` is not. */
function mayBeSecret(value: string): boolean {
  return value.trim() !== "" && !SWITCH.test(value.trim());
}

export function isSecretVariable(name: string, value: string): boolean {
  if (ISSUED_TOKEN.test(value)) return true;
  if (!SECRET_NAME.test(name) || !mayBeSecret(value)) return false;
  if (NUMBER.test(value)) return NUMERIC_SECRET_NAME.test(name);
  // A key in base64 may start with a slash too.
  return !POINTER_NAME.test(name) && !(isAbsolute(value) && existsSync(value));
}

function withDecoded(text: string): string[] {
  const decoded = new URLSearchParams(`v=${text.replaceAll("+", "%2B")}`).get("v");
  return decoded && decoded !== text ? [text, decoded] : [text];
}

/** The secrets inside a longer value: the password of a URL, or an option that is named like one. */
function findEmbeddedSecrets(value: string): string[] {
  const inUrls = [...value.matchAll(USER_INFO)].map(([, scheme = "", user, password]) =>
    // Registries take a token in place of the user.
    /^https?$/i.test(scheme) && (!password || ISSUED_TOKEN.test(user ?? "")) ? user : password,
  );
  const assigned = [...value.matchAll(ASSIGNMENT)].map(([, name = "", given = ""]) =>
    isSecretVariable(name, given) && !isAbsolute(given) ? given : undefined,
  );
  return [...inUrls, ...assigned].flatMap((secret) => (secret ? withDecoded(secret) : []));
}

/** A secret, and the parts that are shown without the rest, such as the token after `Bearer`. */
function listSpellings(secret: string): string[] {
  const token = /^(?:Bearer|Basic|Token)\s+(.+)/i.exec(secret)?.[1];
  return [secret, ...(token ? [token] : []), ...findEmbeddedSecrets(secret)];
}

export function findSecrets(name: string, value: string): string[] {
  // A proxy may have no scheme, and programs forgive a password that is not encoded.
  const password = /(HTTPS?|ALL)_PROXY$/i.test(name) && PROXY_PASSWORD.exec(value)?.[1];
  if (password) return withDecoded(password);
  return isSecretVariable(name, value) ? listSpellings(value) : findEmbeddedSecrets(value);
}

/** Any header's value may be a credential, but for a word or a count under a harmless name. */
export function findHeaderSecrets(name: string, value: string): string[] {
  const isPlain = PLAIN_WORD.test(value) || NUMBER.test(value);
  if (isPlain) return findSecrets(name.replaceAll("-", "_"), value);
  return mayBeSecret(value) ? listSpellings(value) : [];
}

/** Every value in a query, with or without a name, but for Azure's version. */
const QUERY_VALUE = /(?<=(?:^|[?&])(?!api-version=)[^=&?]*=)[^&]+|(?<=^|[?&])[^=&?]+(?=&|$)/g;

export function findQuerySecrets(query: string): string[] {
  const values = (query.match(QUERY_VALUE) ?? []).filter(mayBeSecret).flatMap(withDecoded);
  return values.flatMap((value) => [value, encodeURIComponent(value)]);
}

export function hideQuery(url: string): string {
  return url.replace(/\?.*/, (query) => query.replace(QUERY_VALUE, REDACTED));
}

/** `name = value` in npm's, pip's and Cargo's files, a password of .netrc, and one of Maven's. */
const LOGIN_SECRETS = [
  /^[^#;\n]*?(?:token|password|_auth|secret|AuthIdent)"? *[=:] *["']?(?:(?:Bearer|Basic) )?([^\s"']+)/gim,
  /(?:^(?:machine|default)\b.*\s|^[ \t]*)password[ \t]+"?([^\s"=:]\S*?)"?(?=\s|$)/gm,
  /<(?:password|passphrase)>\s*(?:<!\[CDATA\[)?([^<\s]+?)(?:\]\]>)?\s*</g,
  /<value>\s*(?:Bearer|Basic) ([^<\s]+)/g,
];
const URL_LINE = /^.*:\/\/.*@.*$/gm;
const MAX_LINE_CHARACTERS = 10_000;

/** The tokens in the text of a package manager's settings. */
export function findTokens(whole: string): string[] {
  const lines = whole.split(/\r?\n/).filter((line) => line.length < MAX_LINE_CHARACTERS);
  const text = lines.join("\n");
  const matches = LOGIN_SECRETS.flatMap((pattern) => [...text.matchAll(pattern)]);
  const inUrls = (text.match(URL_LINE) ?? []).flatMap((line) => findSecrets("", line));
  const values = [...matches.map(([, value = ""]) => value), ...inUrls];
  return values.filter((value) => !/^(\$\{|(true|false)$)/.test(value));
}
