// A real ext4 in a loop image, for the scripts beside this. It needs root, mkfs.ext4 and xfs_io.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { tmpdir } = require("node:os");

/** Takes all the free space in a directory, and gives the function that frees it. */
function fill(dir) {
  const filler = fs.openSync(`${dir}/filler`, "w");
  try {
    for (;;) fs.writeSync(filler, Buffer.alloc(4096));
  } catch {
    fs.closeSync(filler);
  }
  return () => fs.rmSync(`${dir}/filler`);
}

module.exports = async function onExt4(use) {
  const home = fs.mkdtempSync(`${tmpdir()}/ext4-`);
  const [image, dir] = [`${home}/image`, `${home}/mounted`];
  const mount = () => execFileSync("mount", ["-o", "loop", image, dir]);
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=80M", "tmpfs", home]);
  process.on("exit", () => {
    execFileSync("umount", ["--lazy", home]);
    fs.rmdirSync(home);
  });
  fs.mkdirSync(dir);
  execFileSync("mkfs.ext4", ["-q", "-b", "4096", "-m", "0", image, "64M"]);
  execFileSync("fallocate", ["-l", "64M", image]);
  mount();
  await use({
    dir,
    fillDisk: () => fill(dir),
    /** As on a thin volume that has run out: writes to unused blocks fail, and so does the sync that makes them. */
    failWrites() {
      execFileSync("fstrim", [dir]);
      return fill(home);
    },
    /** Nothing more reaches the disk. `release` must end whatever has a file open there. */
    async cutPower(release) {
      execFileSync("xfs_io", ["-x", "-c", "shutdown", dir]);
      await release?.();
      execFileSync("umount", [dir]);
      mount();
    },
  });
};
