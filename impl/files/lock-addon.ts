import { createRequire } from "node:module";

export function loadTryLock(): (fd: number) => boolean {
  try {
    return createRequire(import.meta.url)("fs-native-extensions").tryLock;
  } catch (cause) {
    throw new Error("the file lock of fs-native-extensions does not load here; on Linux it needs glibc", { cause });
  }
}
