// Loaded first in each Node process and thread of a target. The limit on file size gives EFBIG, but a queue's code
// looks for ENOSPC or EIO. The suite keeps the code that is meant in a file beside this one.
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { getSystemErrorMap } from "node:util";

type Native = (...args: unknown[]) => unknown;

const WRITES = ["writeBuffer", "writeBuffers", "writeString", "writeFileUtf8", "ftruncate", "copyFile"];

function recode(thrown: unknown): unknown {
  const error = thrown as NodeJS.ErrnoException | null | undefined;
  if (error?.errno !== -constants.errno.EFBIG) return error;
  const meant = readFileSync(`${__filename}.code`, "utf8");
  for (const [errno, [code, text]] of getSystemErrorMap()) {
    if (code !== meant) continue;
    for (const key of ["message", "stack"] as const) {
      if (error[key]) error[key] = error[key].replace("EFBIG: file too large", `${code}: ${text}`);
    }
    Object.assign(error, { errno, code });
  }
  return error;
}

/** Node hands back an error in four ways: to a request's callback, in a context object, in a promise, or thrown. */
function apply(original: Native, self: unknown, args: unknown[]): unknown {
  const request = args.at(-1) as { oncomplete?: Native } | undefined;
  const done = request?.oncomplete;
  if (done) request.oncomplete = (error, ...rest) => done.call(request, recode(error), ...rest);
  try {
    const result = Reflect.apply(original, self, args);
    recode(request);
    return result instanceof Promise ? result.catch((error) => Promise.reject(recode(error))) : result;
  } catch (error) {
    throw recode(error);
  }
}

const natives = (process as unknown as { binding(name: string): Record<string, Native> }).binding("fs");
for (const name of WRITES) if (natives[name]) natives[name] = new Proxy(natives[name], { apply });
