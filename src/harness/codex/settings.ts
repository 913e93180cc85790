import { listSetting, type Setting, setting } from "../../contract/setting.ts";
import * as kind from "../../contract/setting-kinds.ts";
import { announce, refuse } from "../../contract/settings.ts";

// The PROSE_CODEX_* variables are read only for Codex, so they are listed with the harness.
export const codexSettings = {
  sandbox: setting({
    key: "permission_mode",
    kind: kind.choice("read-only", "workspace-write", "danger-full-access"),
    inProjectFile: (mode) => (mode === "danger-full-access" ? "refuse" : undefined),
    help: "What the agent may do unasked",
  }),
  compatibility: setting({
    key: "codex_compatibility",
    variable: null,
    kind: kind.choice("qualified", "probe"),
    fallback: "qualified",
    inProjectFile: (policy) => (policy === "probe" ? "announce" : undefined),
    help: "probe attempts an unlisted Codex whose help shows every option that prose passes",
  }),
  addDirs: listSetting({
    key: "codex_add_dirs",
    flag: "codex-add-dir",
    kind: kind.text("DIR"),
    inProjectFile: announce,
    help: "One more writable directory",
  }),
  network: setting({
    key: "codex_network",
    variable: null,
    kind: kind.boolean,
    inProjectFile: refuse,
    help: "Network access under workspace-write",
  }),
  reasoningEffort: setting({
    key: "codex_reasoning_effort",
    variable: null,
    kind: kind.choice("minimal", "low", "medium", "high", "xhigh"),
    help: "The model's reasoning effort",
  }),
  approvalPolicy: setting({
    key: "codex_approval_policy",
    variable: null,
    kind: kind.choice("never", "on-request", "on-failure", "untrusted"),
    help: "Codex's approval policy; nobody is there to approve",
  }),
} satisfies Record<string, Setting>;
