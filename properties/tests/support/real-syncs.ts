// Follows Node's own file calls, to tell which bytes of a file have been written and not yet synced.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { onTestFinished, vi } from "vitest";

const overlap = (one, other) => one.start < other.end && other.start < one.end;

/** By the flags that the kernel holds for the descriptor. */
export function writesThrough(fd) {
  const [, flags] = /^flags:\s*(\d+)/m.exec(fs.readFileSync(`/proc/self/fdinfo/${fd}`, "utf8"));
  return (Number.parseInt(flags, 8) & fs.constants.O_DSYNC) !== 0;
}

/** For a test that writes one file, on Linux. Gives a function that tells whether a range has bytes that are not synced. */
export function watchSyncs() {
  let unsynced = [];
  function note(fd, start, bytes) {
    const write = { start, end: start + bytes };
    // The real disk only ever writes over the whole of a piece that it gave up.
    if (writesThrough(fd)) unsynced = unsynced.filter((other) => !overlap(write, other));
    else unsynced.push(write);
  }
  const replace = (name, call) => {
    const original = fs[name];
    vi.spyOn(fs, name).mockImplementation((...args) => call(original, ...args));
  };
  for (const name of ["write", "writev"]) {
    replace(name, (write, fd, ...args) => {
      const done = args.pop();
      write(fd, ...args, (error, bytes) => done(error, bytes, error || note(fd, args.at(-1), bytes)));
    });
    replace(`${name}Sync`, (write, fd, ...args) => {
      const bytes = write(fd, ...args);
      note(fd, args.at(-1), bytes);
      return bytes;
    });
  }
  for (const name of ["fsync", "fdatasync"]) {
    replace(name, (sync, fd, done) => {
      const covered = new Set(unsynced);
      sync(fd, (error) => {
        unsynced = unsynced.filter((write) => !covered.has(write));
        done(error);
      });
    });
  }
  syncBuiltinESMExports();
  onTestFinished(() => syncBuiltinESMExports(vi.restoreAllMocks()));
  return (start, end) => unsynced.some((write) => overlap(write, { start, end }));
}
