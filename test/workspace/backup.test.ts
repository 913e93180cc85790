import { expect } from "bun:test";
import { join } from "node:path";
import { backUpCopy, backUpOriginal, restoreCopy, writeCopy } from "../../src/workspace/backup.ts";
import { ByteStore } from "../../src/workspace/byte-store.ts";
import { listWorkspace } from "../../src/workspace/copy.ts";
import { createPace } from "../../src/workspace/walk.ts";
import { linuxTest } from "../support/needs.ts";
import { runInRoot } from "../support/repositories.ts";
import { Scratch } from "../support/scratch.ts";

const AGENT =
  "echo agent >> d/1; echo x > new; ln new twin; ln -s d/1 link; mkdir -m 555 shut; touch -t 200001010000 d/2; mv e f";
const LIST = `find . -printf '%p %y %m %n %l %Ts\\n' | sort; find . -type f -exec cksum {} + | sort`;

for (const check of [
  "echo 7 > d/3; echo y > new; echo >> large; chmod 600 d/4; touch d/2 shut/in d/more",
  "rm -rf d link twin; ln -s ../../home d; mkdir link",
  "mv d x; mv f d; mv x f",
  "cd ..; rm -rf copy",
]) {
  linuxTest(`a copy is put back after ${check}`, async () => {
    using box = new Scratch();
    for (let index = 0; index < 10; index++) box.write(`d/${index}`, `${index}\n`);
    for (let index = 0; index < 10; index++) box.write(`e/${index}`, `${index}`.repeat(60_000));
    box.write("large", "x".repeat(100_000));
    runInRoot(box, "chmod 666 work/d/4");
    const [root, pace] = [join(box.root, "copy"), createPace()];
    using store = new ByteStore(join(box.root, "store"));
    const fresh = await writeCopy(
      await backUpOriginal(listWorkspace(box.workspace, "/none"), store, pace),
      root,
      pace,
    );
    expect(runInRoot(box, "diff -r work copy; stat -c %a copy/d/4")).toBe("666");
    const left = runInRoot(box, `cd copy; ${AGENT}; ${LIST}`);
    const end = await backUpCopy(root, fresh, store, pace);
    runInRoot(box, `cd copy; chmod u+w shut; ${check}`);
    await restoreCopy(end, root, pace);
    expect(runInRoot(box, `cd copy; ${LIST}`)).toBe(left);
    expect(box.listHome()).toEqual([]);
  });
}
