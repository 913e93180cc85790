import { definePermissionMode } from "../permission-mode.ts";

export const permissionMode = definePermissionMode(
  ["default", "acceptEdits", "bypassPermissions"],
  "bypassPermissions",
);
