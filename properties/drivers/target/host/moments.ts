// A moment is a point inside a call at which a kill can land: after each synchronous change to a file, when each
// asynchronous operation that the call began finishes, and just before the caller hears the result. Counting moments,
// unlike timing them, kills at the same point on each replay. Native code has no moments inside it.
import { createHook } from "node:async_hooks";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const FILE_CHANGE = /^(open|write|append|rename|unlink|rm|f?truncate|mkdir|copy|link|symlink).*Sync$/;
const FILE_OPERATION = /^(FSREQ|FILEHANDLE)/;
const LONGEST_WAIT_MS = 3;
const NO_OPERATION = ["PROMISE", "TickObject", "Microtask"];

let onMoment: ((moment: string) => void) | undefined;

/** Must run before the target is imported. */
export function watchFileChanges(): void {
  const functions = fs as unknown as Record<string, (...args: unknown[]) => unknown>;
  for (const name of Object.keys(fs).filter((key) => FILE_CHANGE.test(key))) {
    functions[name] = new Proxy(functions[name] as (...args: unknown[]) => unknown, {
      apply(original, self, args) {
        const result = Reflect.apply(original, self, name === "writeFileSync" ? withVisibleSteps(args) : args);
        onMoment?.(`after fs.${name}`);
        return result;
      },
    });
  }
  syncBuiltinESMExports();
}

/** Node truncates and writes UTF-8 text in one native call, which hides the moment between. Bytes take two calls. */
function withVisibleSteps([file, data, options]: unknown[]): unknown[] {
  const encoding = typeof options === "string" ? options : (options as fs.ObjectEncodingOptions | undefined)?.encoding;
  return [file, typeof data === "string" ? Buffer.from(data, encoding as BufferEncoding) : data, options];
}

/** Runs `call`, and tells `listener` of each of its moments. */
export async function withMoments<Value>(
  call: () => Promise<Value>,
  listener: (moment: string) => void,
): Promise<Value> {
  const begun = new Map<number, string>();
  const hook = createHook({
    init(id, type) {
      if (!NO_OPERATION.includes(type)) begun.set(id, FILE_OPERATION.test(type) ? "file" : type);
    },
    before(id) {
      if (begun.has(id)) listener(`as an asynchronous ${begun.get(id)} operation finished`);
    },
  }).enable();
  onMoment = listener;
  try {
    const value = await call();
    listener("just as it returned");
    return value;
  } finally {
    onMoment = undefined;
    hook.disable();
  }
}

/** Resolves once the target has heard that `count` more of its file operations finished, or has made none for a while. */
export function fileOperations(count: number): Promise<void> {
  let left = count;
  return new Promise((resolve) => {
    const timer = setTimeout(finish, LONGEST_WAIT_MS);
    // Operations that began before the hook did have no `init`, so each callback that is not a promise's counts.
    const others = new Set<number>();
    const hook = createHook({
      init(id, type) {
        if (!FILE_OPERATION.test(type)) others.add(id);
      },
      after(id) {
        if (others.has(id)) return;
        if (--left === 0) setImmediate(finish);
        else timer.refresh();
      },
    }).enable();
    function finish(): void {
      hook.disable();
      clearTimeout(timer);
      resolve();
    }
  });
}
