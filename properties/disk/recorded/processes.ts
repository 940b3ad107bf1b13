import { resolve } from "node:path/posix";
import { bytesOf, numberOf, pathOf, type SystemCall } from "./strace-log.js";

/** What `open` makes, and `dup` and `fork` share. */
export interface OpenFile {
  readonly inode: number;
  offset: number;
  appends: boolean;
  /** `O_SYNC` or `O_DSYNC`. */
  readonly writesThrough: boolean;
}

interface Thread {
  readonly files: Map<number, OpenFile | undefined>;
  readonly place: { directory: string };
}

/**
 * The descriptors and the working directory of each thread. `close` is not followed: the log gives the path behind each
 * descriptor, which shows when its number has gone to a socket or to a file elsewhere.
 */
export class Processes {
  readonly #threads = new Map<number, Thread>();
  /** Shared by the threads that started before the log did. */
  readonly #first: Thread = { files: new Map(), place: { directory: "/" } };

  clone({ thread, args, result }: SystemCall): void {
    const { files, place } = this.#thread(thread);
    const flags = args.join();
    this.#threads.set(result, {
      files: flags.includes("CLONE_FILES") ? files : new Map(files),
      place: flags.includes("CLONE_FS") ? place : { ...place },
    });
  }

  changeDirectory({ thread }: SystemCall, directory: string): void {
    this.#thread(thread).place.directory = directory;
  }

  /** Records that the descriptor which the call returned refers to `file`. */
  assign({ thread, result }: SystemCall, file: OpenFile | undefined): void {
    this.#thread(thread).files.set(result, file);
  }

  file({ thread }: SystemCall, descriptor: string | undefined): OpenFile | undefined {
    return this.#thread(thread).files.get(numberOf(descriptor) ?? -1);
  }

  /** The absolute paths that a call names. In the calls that end in `at`, a directory comes before each. */
  paths({ thread, args }: SystemCall): string[] {
    return args.flatMap((argument, index) => {
      if (!argument.startsWith('"')) return [];
      const before = args[index - 1];
      const base = before?.includes("<") ? pathOf(before) : this.#thread(thread).place.directory;
      return [resolve(base, bytesOf(argument).toString())];
    });
  }

  #thread(id: number): Thread {
    return this.#threads.get(id) ?? this.#first;
  }
}
