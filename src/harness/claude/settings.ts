import { listSetting, type Setting, setting } from "../../contract/setting.ts";
import * as kind from "../../contract/setting-kinds.ts";
import { announce } from "../../contract/settings.ts";

export const WORKSPACE_PROFILE = "claude-workspace-tools";

const toolRule = kind.word("RULE");

export const claudeSettings = {
  permissionMode: setting({
    key: "permission_mode",
    kind: kind.choice("default", "acceptEdits", "bypassPermissions", "plan"),
    inProjectFile: (mode) => (mode === "bypassPermissions" ? "refuse" : undefined),
    help: "What the agent may do unasked",
  }),
  nativeProfile: setting({
    key: "native_profile",
    kind: kind.choice("default", WORKSPACE_PROFILE),
    fallback: "default",
    once: true,
    help: "claude-workspace-tools gives Read, Write, Edit, Glob, Grep, Agent and Bash, and loads no settings",
  }),
  addDirs: listSetting({
    key: "native_add_dirs",
    flag: "native-add-dir",
    kind: kind.text("DIR"),
    inProjectFile: announce,
    help: "One more directory for the workspace tools",
  }),
  allowTools: listSetting({
    key: "native_allow_tools",
    flag: "native-allow-tool",
    kind: toolRule,
    inProjectFile: announce,
    help: "Allow a workspace tool, such as 'Bash(git *)'",
  }),
  denyTools: listSetting({
    key: "native_deny_tools",
    flag: "native-deny-tool",
    kind: toolRule,
    inProjectFile: announce,
    help: "Deny a tool, on any profile",
  }),
} satisfies Record<string, Setting>;
