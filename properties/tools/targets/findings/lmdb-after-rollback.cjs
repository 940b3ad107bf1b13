const { spawnSync } = require("node:child_process");
const { mkdtempSync } = require("node:fs");

const path = `${mkdtempSync("/tmp/lmdb-")}/db.mdb`;

/** One process. `safeRestore` stands in for a reboot before it. */
function session(work, wrapper = []) {
  const code = `(async () => { const db = require("lmdb").open({ path: "${path}", safeRestore: true }); ${work}; await db.close(); })()`;
  const [program, ...args] = [...wrapper, process.execPath, "-e", code];
  spawnSync(program, args, { stdio: "inherit" });
}

const killedAtSync = ["strace", "-f", "-o", "/dev/null", "--trace=fdatasync", "--inject=fdatasync:signal=KILL"];
session('await db.put("cut off", 1)', killedAtSync);
session('await db.put("confirmed", 1); await db.flushed; console.log("flushed:", [...db.getKeys()])');
session('console.log("reopened:", [...db.getKeys()])');
