// Cuts the power of a real ext4, in a loop image, and checks that what is left is an outcome that we allow.
// It needs root, strace, mkfs.ext4 and xfs_io.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SECTOR_BYTES } from "../../disk/content.js";
import { Draw } from "../../disk/draw.js";
import { differences } from "../../disk/recorded/image.js";
import { losePower } from "../../disk/recorded/losses.js";
import { recordFileCalls, replicaOf } from "../targets/recording.js";

const CUTS = 200;
const run = (program, ...args) => execFileSync(program, args);

/** Whether some loss leaves the real directory. For each number of names kept, it spares the data that is there. */
function allows(replica, root) {
  const lose = (spares) => losePower(replica, { name: "", filler: "zeros", spares }, new Draw(0)).replica;
  const isJournalled = ({ part, of }) => part === "names" || of.isTruncation;
  return Array.from({ length: replica.volume.time + 1 }).some((_, upTo) => {
    const files = lose(({ of }) => of.time <= upTo)
      .entries()
      .filter(({ path, kind }) => kind === "file" && fs.existsSync(join(root, path)));
    const real = new Map(files.map(({ path, inode }) => [inode, fs.readFileSync(join(root, path))]));
    const left = lose((change) => {
      const [bytes, { time, size, sector, run }] = [real.get(change.inode), change.of];
      if (isJournalled(change)) return time <= upTo;
      if (change.part === "lengths") return size === bytes?.length;
      const there = bytes?.subarray(sector * SECTOR_BYTES, (sector + 1) * SECTOR_BYTES) ?? Buffer.alloc(0);
      const written = run?.bytes.subarray(sector * SECTOR_BYTES - run.position) ?? Buffer.alloc(SECTOR_BYTES);
      return there.equals(written.subarray(0, there.length));
    });
    return differences(left, root).length === 0;
  });
}

test(`${CUTS} real power cuts leave only what is allowed`, () => {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "varq-ext4-")));
  const [image, mounted] = [join(home, "image"), join(home, "mounted")];
  const mount = () => run("mount", "-o", "loop", image, mounted);
  fs.mkdirSync(mounted);
  run("mkfs.ext4", "-q", "-b", "4096", image, "256M");
  mount();
  onTestFinished(() => {
    run("umount", mounted);
    fs.rmSync(home, { recursive: true });
  });
  const outside = { posix: [], ext4: [] };
  let lossy = 0;
  for (let seed = 0; seed < CUTS; seed++) {
    const root = join(mounted, String(seed));
    const log = recordFileCalls(root, seed, join(home, "log"));
    expect(differences(replicaOf(log, root), root), `seed ${seed}, before the cut`).toEqual([]);
    // As the kernel may at any time, write one file's data back, or commit the journal.
    const some = join(root, "queue", "a");
    if (seed % 4 >= 2 && fs.existsSync(some)) run("xfs_io", "-c", "sync_range -w 0 0", "-c", "sync_range -a 0 0", some);
    run("xfs_io", "-x", "-c", seed % 2 === 0 ? "shutdown" : "shutdown -f", mounted);
    run("umount", mounted);
    mount();
    if (differences(replicaOf(log, root), root).length > 0) lossy++;
    for (const kind of ["posix", "ext4"]) if (!allows(replicaOf(log, root, kind), root)) outside[kind].push(seed);
  }
  console.log(`${lossy} of ${CUTS} cuts lost something.`);
  expect(lossy).toBeGreaterThan(CUTS / 4);
  expect(outside).toEqual({ posix: [], ext4: [] });
});
