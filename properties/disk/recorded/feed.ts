// Feeds recorded system calls to a replica. Each takes effect when it returns, and a sync covers only what had returned
// before it began. `sync_file_range` promises nothing, so it is not recorded. Stores through a shared map make no call.
import { Effects, isUnknownFile, type NamedFile } from "./effects.js";
import { Processes } from "./processes.js";
import type { Replica } from "./replica.js";
import { bytesOf, FAULT_MARK, MARK, numberOf, pathOf, type SystemCall } from "./strace-log.js";

export interface Listener {
  onMark(word: string, thread: number): void;
  /** A write or a sync is about to have its effect. */
  onCall?(call: SystemCall, path: string): void;
  /** Called whenever a crash could leave files that no earlier crash could. */
  onPoint(after: string): void;
}

type Handler = (feed: Feed, call: SystemCall) => void;

const HANDLERS: Record<string, Handler> = {
  "clone clone3 fork vfork": (feed, call) => feed.processes.clone(call),
  chdir: ({ processes }, call) => processes.changeDirectory(call, processes.paths(call)[0] as string),
  fchdir: ({ processes }, call) => processes.changeDirectory(call, pathOf(call.args[0])),
  "open openat openat2 creat"(feed, call) {
    const path = feed.inside(pathOf(call.detail));
    const flags = call.name === "creat" ? "O_CREAT|O_TRUNC" : call.args.join();
    feed.processes.assign(call, path === undefined ? undefined : feed.effects.open(path, flags));
  },
  "dup dup2 dup3 fcntl"(feed, call) {
    const [descriptor, command = "", flags = ""] = call.args;
    const file = feed.named(call, descriptor)?.file;
    if (call.name !== "fcntl" || command.startsWith("F_DUPFD")) feed.processes.assign(call, file);
    else if (file && command === "F_SETFL") file.appends = flags.includes("O_APPEND");
  },
  "read readv lseek"({ processes }, call) {
    const file = processes.file(call, call.args[0]);
    if (file) file.offset = call.result + (call.name === "lseek" ? 0 : file.offset);
  },
  "write writev pwrite64 pwritev pwritev2"(feed, call) {
    const [descriptor, data, , position, flags] = call.args;
    const named = feed.named(call, descriptor);
    const at = position === "-1" ? undefined : numberOf(position);
    if (named) feed.write(named, call, bytesOf(data).subarray(0, call.result), at, flags);
    else if (pathOf(descriptor) === "/dev/null") feed.mark(bytesOf(data).toString(), call);
  },
  "copy_file_range sendfile"(feed, call) {
    const [first, second, third, fourth] = call.args;
    const [from, fromAt, to, toAt] = call.name === "sendfile" ? [second, third, first] : [first, second, third, fourth];
    const [source, named] = [feed.named(call, from), feed.named(call, to)];
    const data = source && feed.effects.read(source.file, call.result, numberOf(fromAt));
    if (data && named) feed.effects.write(named, data, numberOf(toAt));
  },
  ftruncate(feed, call) {
    const named = feed.named(call, call.args[0]);
    if (named) feed.effects.resize(named.file.inode, named.path, Number(call.args[1]));
  },
  truncate(feed, call) {
    const [path] = feed.paths(call);
    const inode = path === undefined ? undefined : feed.replica.inodeAt(path);
    if (inode !== undefined) feed.effects.resize(inode, path as string, Number(call.args[1]));
  },
  fallocate(feed, call) {
    const [descriptor, mode = "", start, length] = call.args;
    const named = feed.named(call, descriptor);
    if (named) feed.effects.allocate(named, mode, Number(start), Number(start) + Number(length));
  },
  "fsync fdatasync"(feed, call) {
    const named = feed.named(call, call.args[0]);
    if (named) feed.sync(named, call);
  },
  "sync syncfs": (feed, call) => feed.effects.syncAll(feed.timeAt(call.began)),
  mmap(feed, call) {
    const [, length, protection = "", flags = "", descriptor] = call.args;
    const named = flags.includes("MAP_SHARED") ? feed.named(call, descriptor) : undefined;
    if (!named) return;
    feed.maps.push({ ...named, start: call.result, end: call.result + Number(length) });
    if (protection.includes("PROT_WRITE")) feed.mapped.add(named.file.inode);
  },
  msync(feed, call) {
    const address = Number(call.args[0]);
    const map = feed.maps.findLast(({ start, end }) => address >= start && address < end);
    if (map && call.args[2]?.includes("MS_SYNC")) feed.sync(map, call);
  },
  "rename renameat renameat2"(feed, call) {
    const [from, to] = feed.paths(call);
    if (from === undefined || call.args.join().includes("RENAME_EXCHANGE")) return;
    if (to === undefined) feed.effects.remove(from);
    else feed.effects.rename(from, to);
  },
  "link linkat"(feed, call) {
    const [from, to] = feed.paths(call);
    const descriptor = /^\/proc\/\w+\/fd\/(\d+)$/.exec(feed.processes.paths(call)[0] as string)?.[1] ?? call.args[0];
    const inode = (from && feed.replica.inodeAt(from)) || feed.processes.file(call, descriptor)?.inode;
    if (inode !== undefined && to !== undefined) feed.effects.link(inode, to);
  },
  "symlink symlinkat"(feed, call) {
    const [, path] = feed.paths(call);
    if (path !== undefined) feed.effects.create(path, "symlink", bytesOf(call.args[0]));
  },
  "unlink unlinkat rmdir"(feed, call) {
    const [path] = feed.paths(call);
    if (path !== undefined) feed.effects.remove(path);
  },
  "mkdir mkdirat"(feed, call) {
    const [path] = feed.paths(call);
    if (path !== undefined) feed.effects.create(path, "directory");
  },
};

const HANDLER_OF = new Map(
  Object.entries(HANDLERS).flatMap(([names, handler]) => names.split(" ").map((name) => [name, handler] as const)),
);

/** The system calls that must be recorded. */
export const FOLLOWED_CALLS: readonly string[] = [...HANDLER_OF.keys()];

/** Follows one process and its children, from the opening of a queue to its end. */
export class Feed {
  readonly processes: Processes = new Processes();
  readonly effects: Effects;
  readonly maps: (NamedFile & { start: number; end: number })[] = [];
  /** The inodes that can be changed through a map, and those that were synced. */
  readonly mapped: Set<number> = new Set();
  readonly synced: Set<number> = new Set();
  /** Two changes were under way at once, so the log may not have them in the order of their effects. */
  hasRace = false;
  failedSyncs = 0;
  failedWrites = 0;
  /** The time of the replica after each call that changed it. */
  readonly #times: { line: number; time: number }[];

  constructor(
    readonly replica: Replica,
    /** The real directory that the replica copies. */
    private readonly root: string,
    private readonly listener: Listener,
  ) {
    this.effects = new Effects(replica, (after) => listener.onPoint(after));
    this.#times = [{ line: -1, time: replica.volume.time }];
  }

  play(calls: readonly SystemCall[]): void {
    // A child's calls may be logged before the call that made it returns.
    const lineOf = (call: SystemCall): number => (/clone|fork/.test(call.name) ? call.began : call.ended);
    for (const call of calls.toSorted((a, b) => lineOf(a) - lineOf(b))) {
      if (call.result < 0 && call.detail.includes("EFBIG")) this.failedWrites++;
      if (call.result < 0 && !(/^f(data)?sync$/.test(call.name) && call.detail.includes("EIO"))) continue;
      try {
        HANDLER_OF.get(call.name)?.(this, call);
      } catch (error) {
        if (!isUnknownFile(error)) throw error;
      }
      const [last, { time }] = [this.#times.at(-1) as { line: number; time: number }, this.replica.volume];
      if (time === last.time) continue;
      this.hasRace ||= last.line > call.began;
      this.#times.push({ line: call.ended, time });
    }
    this.replica.volume.opened.length = 0;
  }

  timeAt(line: number): number {
    return this.#times.findLast((entry) => entry.line < line)?.time ?? 0;
  }

  mark(text: string, { thread }: SystemCall): void {
    if (text === MARK + FAULT_MARK) this.failedWrites++;
    else if (text.startsWith(MARK)) this.listener.onMark(text.slice(MARK.length), thread);
  }

  write(named: NamedFile, call: SystemCall, data: Buffer, at: number | undefined, flags?: string): void {
    this.listener.onCall?.(call, named.path);
    this.effects.write(named, data, at, flags);
  }

  sync(named: NamedFile, call: SystemCall): void {
    if (call.name !== "msync") this.listener.onCall?.(call, named.path);
    this.synced.add(named.file.inode);
    if (call.result < 0) this.failedSyncs++;
    this.effects.sync(named, this.timeAt(call.began), call.result < 0);
  }

  /** The path from the root, if it is under it. */
  inside(path: string): string | undefined {
    return `${path}/`.startsWith(`${this.root}/`) ? path.slice(this.root.length + 1) : undefined;
  }

  paths(call: SystemCall): (string | undefined)[] {
    return this.processes.paths(call).map((path) => this.inside(path));
  }

  named(call: SystemCall, descriptor: string | undefined): NamedFile | undefined {
    const file = this.processes.file(call, descriptor);
    const path = file && this.inside(pathOf(descriptor));
    return file && path !== undefined ? { file, path } : undefined;
  }
}
