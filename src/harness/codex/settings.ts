// What only Codex offers: its settings, and its ways to pay, which are a login, a key or a token.
import { GIVEN_DIRECTORIES, listSetting, type Setting, setting } from "../../contract/setting.ts";
import * as kind from "../../contract/setting-kinds.ts";
import { type AuthProfile, OPENAI, OPENAI_HEADERS } from "../auth/profile.ts";
import { definePermissionMode } from "../permission-mode.ts";

// The PROSE_CODEX_* variables are read only for Codex, so they are listed with the harness.
export const codexSettings = {
  sandbox: definePermissionMode({
    "read-only": "read",
    "workspace-write": "workspace",
    "danger-full-access": "full",
  }),
  compatibility: setting({
    key: "codex_compatibility",
    variable: null,
    kind: kind.choice("qualified", "probe"),
    fallback: "qualified",
    policy: {
      project: (policy) => (policy === "probe" ? "announce" : "allow"),
      late: "forward",
      matrix: "file",
    },
    help: "probe attempts an unlisted Codex whose help shows every option that prose passes",
  }),
  addDirs: listSetting({
    key: "codex_add_dirs",
    flag: "codex-add-dir",
    kind: kind.text("DIR"),
    policy: GIVEN_DIRECTORIES,
    help: "One more writable directory",
  }),
  network: setting({
    key: "codex_network",
    variable: null,
    kind: kind.boolean,
    policy: { project: "refuse", late: "refuse", matrix: "file" },
    help: "Network access under workspace-write",
  }),
  reasoningEffort: setting({
    key: "codex_reasoning_effort",
    variable: null,
    kind: kind.choice("minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"),
    policy: { project: "allow", late: "forward", matrix: "file" },
    help: "The model's reasoning effort",
  }),
  approvalPolicy: setting({
    key: "codex_approval_policy",
    variable: null,
    kind: kind.choice("never", "on-request", "on-failure", "untrusted"),
    policy: { project: "allow", late: "forward", matrix: "file" },
    help: "Codex's approval policy; nobody is there to approve",
  }),
} satisfies Record<string, Setting>;

export const CA_VARIABLE = "CODEX_CA_CERTIFICATE";

export const login: AuthProfile = {
  id: "cached-chatgpt-login",
  kind: "login",
  locators: ["CODEX_HOME", "CODEX_SQLITE_HOME"],
  loginCheck: ["login", "status"],
};

export const apiKey: AuthProfile = {
  id: "openai-api-key",
  kind: "key",
  needs: [["OPENAI_API_KEY"], ["CODEX_API_KEY"]],
  providerUrl: { variable: "OPENAI_BASE_URL", query: ["*"] },
  provider: OPENAI,
  caVariable: CA_VARIABLE,
  headers: OPENAI_HEADERS,
};

export const accessToken: AuthProfile = {
  id: "codex-access-token",
  kind: "key",
  needs: [["CODEX_ACCESS_TOKEN"]],
};
