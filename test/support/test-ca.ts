import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** A new CA, and a certificate from it for these hosts and 127.0.0.1. Needs openssl. */
export function makeCertificates(parent: string, hosts: string[]) {
  const cwd = mkdtempSync(join(parent, "ca-"));
  const issue = (name: string, ...more: string[]) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"];
    const files = ["-keyout", `${name}.key`, "-out", `${name}.pem`];
    const args = ["req", "-x509", ...key, ...files, "-days", "2", "-subj", `/CN=${name}`, ...more];
    const { success, stderr } = Bun.spawnSync(["openssl", ...args], { cwd });
    if (!success) throw new Error(`openssl failed: ${stderr}`);
  };
  const names = [...hosts.map((host) => `DNS:${host}`), "IP:127.0.0.1"].join(",");
  issue("ca");
  issue(
    "server",
    ...["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", `subjectAltName=${names}`],
    ...["-addext", "basicConstraints=critical,CA:FALSE"],
  );
  const read = (name: string) => readFileSync(join(cwd, name), "utf8");
  return {
    caFile: join(cwd, "ca.pem"),
    tls: { cert: read("server.pem"), key: read("server.key") },
  };
}
