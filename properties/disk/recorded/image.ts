// Writes a replica's files to a real directory, compares them with one, and hashes them.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { type Content, type Run, SECTOR_BYTES } from "../content.js";
import { type Entry, QUEUE, type Replica } from "./replica.js";

const digests = new WeakMap<Run, string>();

/** The parts of a file that are not holes. */
function* stretches({ sectors, size }: Content): Generator<{ run: Run; start: number; end: number }> {
  for (let sector = 0; sector < sectors.length && sector * SECTOR_BYTES < size; ) {
    const [run, start] = [sectors[sector], sector * SECTOR_BYTES];
    do sector++;
    while (sector < sectors.length && sectors[sector] === run);
    if (run) yield { run, start, end: Math.min(sector * SECTOR_BYTES, size) };
  }
}

function bytesOf(replica: Replica, inode: number): Buffer {
  return replica.volume.file(inode).cached.toBuffer();
}

/** Replicas with the same digest have the same files. */
export function digestOf(replica: Replica): string {
  const hash = createHash("sha1");
  for (const { path, inode, kind } of replica.entries()) {
    const { cached } = replica.volume.file(inode);
    hash.update(`${path}\0${kind} ${cached.size}\n`);
    for (const { run, start, end } of stretches(cached)) {
      const part = run.bytes.subarray(start - run.position, end - run.position);
      // A long run is hashed once, and not again for each image that has some of it.
      if (part.length > 8 * SECTOR_BYTES && !digests.has(run)) {
        digests.set(run, createHash("sha1").update(run.bytes).digest("hex"));
      }
      hash.update(part.length > 8 * SECTOR_BYTES ? `${start} ${end} ${digests.get(run)}` : `${start} `);
      if (part.length <= 8 * SECTOR_BYTES) hash.update(part);
    }
  }
  return hash.digest("hex");
}

/** Replaces all that is in `root`. */
export function writeImage(replica: Replica, root: string): void {
  fs.mkdirSync(root, { recursive: true });
  // Keep the queue's directory itself: removing a directory can take longer than all the other work here.
  const isKept = replica.inodeAt(QUEUE) !== undefined && fs.existsSync(join(root, QUEUE));
  const inside = isKept ? fs.readdirSync(join(root, QUEUE)).map((name) => join(QUEUE, name)) : [];
  for (const path of [...fs.readdirSync(root).filter((name) => !isKept || name !== QUEUE), ...inside]) {
    fs.rmSync(join(root, path), { recursive: true, force: true, maxRetries: 5 });
  }
  const entries = replica.entries();
  const firstNames = new Map<number, string>();
  for (const { path, kind } of entries)
    if (kind === "directory") fs.mkdirSync(join(root, path), { recursive: true, mode: 0o700 });
  // Oldest first and a millisecond apart, for a queue that orders its files by their times.
  const files = entries.filter(({ kind }) => kind !== "directory").sort((a, b) => a.inode - b.inode);
  const startMs = Date.now() - files.length - 1000;
  for (const [index, { path, inode, kind }] of files.entries()) {
    const [name, firstName] = [join(root, path), firstNames.get(inode)];
    firstNames.set(inode, name);
    if (firstName !== undefined) fs.linkSync(firstName, name);
    else if (kind === "symlink") fs.symlinkSync(bytesOf(replica, inode), name);
    else writeFile(name, replica.volume.file(inode).cached, (startMs + index) / 1000);
  }
}

function writeFile(name: string, content: Content, seconds: number): void {
  const descriptor = fs.openSync(name, "w", 0o600);
  for (const { run, start, end } of stretches(content)) {
    const part = run.bytes.subarray(start - run.position, end - run.position);
    for (let done = 0; done < part.length; ) done += fs.writeSync(descriptor, part, done, undefined, start + done);
  }
  fs.ftruncateSync(descriptor, content.size);
  fs.futimesSync(descriptor, seconds, seconds);
  fs.closeSync(descriptor);
}

/** The paths at which the real directory is not as the replica has it. Sockets and pipes hold no data. */
export function differences(replica: Replica, root: string): string[] {
  const expected = new Map(replica.entries().map((entry) => [entry.path, entry]));
  const differing: string[] = [];
  function compare(prefix: string): void {
    for (const found of fs.readdirSync(join(root, prefix), { withFileTypes: true })) {
      if (found.isSocket() || found.isFIFO()) continue;
      const path = prefix + found.name;
      const kind = found.isDirectory() ? "directory" : found.isFile() ? "file" : "symlink";
      const entry = expected.get(path);
      expected.delete(path);
      if (entry?.kind !== kind || !hasSameBytes(entry)) differing.push(path);
      else if (kind === "directory") compare(`${path}/`);
    }
  }
  const hasSameBytes = ({ path, inode, kind }: Entry): boolean =>
    kind !== "file" || fs.readFileSync(join(root, path)).equals(bytesOf(replica, inode));
  compare("");
  return [...differing, ...expected.keys()];
}
