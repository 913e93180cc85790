// A real Secret Service, on a session bus of its own, with its files in the scratch machine.
import { testWith } from "../../support/needs.ts";
import { type Scratch, until } from "../../support/scratch.ts";

export const keyringTest = testWith(
  "openssl",
  "dbus-run-session",
  "dbus-send",
  "gnome-keyring-daemon",
);

/** Points the scratch machine at the new store, and takes the key out of its environment. */
export async function startKeyring(box: Scratch) {
  const env = { HOME: box.home, PATH: box.env.PATH, XDG_RUNTIME_DIR: box.tmp };
  const bus = Bun.spawn(["dbus-run-session", "sh", "-c", 'echo "$DBUS_SESSION_BUS_ADDRESS"; cat'], {
    env,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const { value } = await bus.stdout.getReader().read();
  env.DBUS_SESSION_BUS_ADDRESS = Buffer.from(value).toString().trim();
  const daemon = Bun.spawn(
    ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"],
    {
      env,
      stdio: [Buffer.from("test password"), "ignore", "ignore"],
    },
  );
  const send = (name: string, method: string, argument: string) => {
    const words = [
      `--dest=org.freedesktop.${name}`,
      `/org/freedesktop/${name}`,
      `org.freedesktop.${method}`,
    ];
    return `${Bun.spawnSync(["dbus-send", "--print-reply", ...words, argument], { env }).stdout}`;
  };
  await until(() =>
    send("DBus", "DBus.NameHasOwner", "string:org.freedesktop.secrets").includes("true"),
  );

  box.env.DBUS_SESSION_BUS_ADDRESS = env.DBUS_SESSION_BUS_ADDRESS;
  delete box.env.OPENPROSE_API_KEY;
  return {
    /** Whether an item has the attributes that the earlier runner also uses. */
    holds(service: string) {
      const attributes = `xdg:schema,com.oven-sh.bun.Secret,service,${service},account,api-key`;
      const found = send(
        "secrets",
        "Secret.Service.SearchItems",
        `dict:string:string:${attributes}`,
      );
      return found.includes("object path");
    },
    async [Symbol.asyncDispose]() {
      daemon.kill();
      bus.stdin.end();
      await Promise.all([daemon.exited, bus.exited]);
    },
  };
}
