import { createRequire } from "node:module";
import { codeOf, QueueError } from "../errors.js";

interface Addon {
  /** A length of 0 is the whole file. Throws EAGAIN if another holds it. */
  tryLock(fd: number, offset: number, length: number, exclusive: boolean): void;
}

const PLATFORM = `${process.platform}-${process.arch}`;
// Loaded directly, because the package's loader refuses Alpine, although the Linux build works with musl.
const BINARY = `prebuilds/${PLATFORM}/fs-native-extensions.node`;

export function loadAddon(): Addon {
  let require: NodeJS.Require;
  try {
    // A CommonJS bundle has no `import.meta.url`.
    require = createRequire(import.meta.url ?? __filename);
    require.resolve("fs-native-extensions/package.json");
  } catch (cause) {
    const why = "varq's file lock, the package fs-native-extensions, was not found. Bundling leaves it behind";
    const fix = "run `npm install fs-native-extensions@1.5.1` beside the bundle, and ship that node_modules with it";
    throw new QueueError("IO", `${why}: ${fix}.`, { cause });
  }
  try {
    return require(`fs-native-extensions/${BINARY}`);
  } catch (cause) {
    const builds = "It is built for Linux, macOS and Windows, on x64 and arm64";
    throw new QueueError("IO", `varq's file lock does not load on this ${PLATFORM} (${cause}). ${builds}.`, { cause });
  }
}

/** Gives a function that locks a file until it is closed. That function gives false if the lock is already held. */
export function loadTryLock(): (fd: number, options?: { shared?: boolean }) => boolean {
  const addon = loadAddon();
  return (fd, { shared = false } = {}) => {
    try {
      addon.tryLock(fd, 0, 0, !shared);
      return true;
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return false;
      throw error;
    }
  };
}
