import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Feed } from "../../disk/recorded/feed.js";
import { QUEUE, Replica } from "../../disk/recorded/replica.js";
import { parseLog } from "../../disk/recorded/strace-log.js";
import { straceCommand } from "../../drivers/target/host/strace.js";

export function replicaOf(log, root, fileSystem = "posix") {
  const replica = Replica.empty(fileSystem);
  new Feed(replica, root, { onMark() {}, onPoint() {} }).play(parseLog(log));
  return replica;
}

/** Makes random calls under `root`, and gives their log. */
export function recordFileCalls(root, seed, logFile) {
  const directory = join(root, QUEUE);
  mkdirSync(directory, { recursive: true });
  execFileSync("sync", ["-f", directory]);
  const [strace, ...args] = straceCommand(logFile);
  const program = fileURLToPath(new URL("file-calls.mjs", import.meta.url));
  execFileSync(strace, [...args, process.execPath, program, directory, String(seed)]);
  return readFileSync(logFile, "latin1");
}
