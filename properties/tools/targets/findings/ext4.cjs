// A real ext4 in a loop image, for the scripts beside this. It needs root, mkfs.ext4 and xfs_io.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { tmpdir } = require("node:os");

module.exports = async function onExt4(use) {
  const home = fs.mkdtempSync(`${tmpdir()}/ext4-`);
  const [image, dir] = [`${home}/image`, `${home}/mounted`];
  const mount = () => execFileSync("mount", ["-o", "loop", image, dir]);
  fs.mkdirSync(dir);
  execFileSync("mkfs.ext4", ["-q", "-b", "4096", "-m", "0", image, "64M"]);
  mount();
  try {
    await use({
      dir,
      /** Nothing more reaches the disk. `release` must end whatever has a file open there. */
      async cutPower(release) {
        execFileSync("xfs_io", ["-x", "-c", "shutdown", dir]);
        await release?.();
        execFileSync("umount", [dir]);
        mount();
      },
      /** Takes all the free space, and gives the function that frees it. */
      fill() {
        const filler = fs.openSync(`${dir}/filler`, "w");
        try {
          for (;;) fs.writeSync(filler, Buffer.alloc(4096));
        } catch {
          fs.closeSync(filler);
        }
        return () => {
          fs.rmSync(`${dir}/filler`);
          execFileSync("sync", ["-f", dir]);
        };
      },
    });
  } finally {
    execFileSync("umount", ["--lazy", dir]);
    fs.rmSync(home, { recursive: true });
  }
};
