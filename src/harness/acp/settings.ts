import { definePermissionMode } from "../permission-mode.ts";

const MODES = ["default", "acceptEdits", "bypassPermissions"] as const;

export type Mode = (typeof MODES)[number];

export const permissionMode = definePermissionMode(MODES, "bypassPermissions");
