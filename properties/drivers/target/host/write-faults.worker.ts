// Loaded first in each Node process and thread of a target. It cuts short or fails the writes that the suite has
// planned, which strace cannot tell from those to pipes and sockets. It also gives each failed write the error code that
// was meant, since the limit on file size gives EFBIG, and a queue's code looks for ENOSPC or EIO.
import { fstatSync, openSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { getSystemErrorMap } from "node:util";
import { FAULT_MARK, MARK } from "../../../disk/recorded/strace-log.js";
import { planFiles, WRITE } from "./write-plan.js";

type Native = (...args: unknown[]) => unknown;
/** Takes the arguments that follow the descriptor. */
type Halving = (...args: never[]) => unknown[];

const PLAN = planFiles(__filename);
const half = (length: number): number => Math.ceil(length / 2);
const asBytes = ({ buffer, byteOffset, byteLength }: Uint8Array) => new Uint8Array(buffer, byteOffset, byteLength);
/** Keeps the buffers that replace a caller's alive during the write. Node does that only for the caller's own. */
const standIns: Buffer[] = [];

const HALVINGS: Record<string, Halving> = {
  writeBuffer: (data: Uint8Array, offset: number, length: number, ...rest) => [data, offset, half(length), ...rest],
  writeString: (text: string, ...rest) => [text.slice(0, half(text.length)), ...rest],
  writeBuffers(parts: Uint8Array[], ...rest) {
    const all = Buffer.concat(parts.map(asBytes));
    standIns.push(all);
    return [[all.subarray(0, half(all.length))], ...rest];
  },
};

function takeTurn(descriptor: number): string {
  if (!statSync(PLAN.writes, { throwIfNoEntry: false })?.size || !fstatSync(descriptor).isFile()) return WRITE.passes;
  const plan = readFileSync(PLAN.writes, "latin1");
  truncateSync(PLAN.writes, Math.max(plan.length - 1, 0));
  return plan.at(-1) ?? WRITE.passes;
}

function recode(thrown: unknown, given: number): unknown {
  const error = thrown as NodeJS.ErrnoException | null | undefined;
  if (error?.errno !== -given) return error;
  const [errors, meant] = [getSystemErrorMap(), readFileSync(PLAN.code, "utf8")];
  for (const [errno, [code, text]] of errors) {
    if (code !== meant) continue;
    for (const key of ["message", "stack"] as const) {
      if (error[key]) error[key] = error[key].replace(errors.get(-given)?.join(": ") as string, `${code}: ${text}`);
    }
    Object.assign(error, { errno, code });
  }
  return error;
}

/** Node hands back an error in four ways: to a request's callback, in a context object, in a promise, or thrown. */
function recoding(original: Native, self: unknown, args: unknown[], given: number): unknown {
  const request = args.at(-1) as { oncomplete?: Native } | undefined;
  const done = request?.oncomplete;
  if (done) request.oncomplete = (error, ...rest) => done.call(request, recode(error, given), ...rest);
  try {
    const result = Reflect.apply(original, self, args);
    recode(request, given);
    return result instanceof Promise ? result.catch((error) => Promise.reject(recode(error, given))) : result;
  } catch (error) {
    throw recode(error, given);
  }
}

let fullDevice: number | undefined;

function planned(halve: Halving | undefined): ProxyHandler<Native> {
  return {
    apply(original, self, args) {
      const [descriptor, ...rest] = args as [number, ...never[]];
      const turn = halve ? takeTurn(descriptor) : WRITE.passes;
      if (!halve || turn === WRITE.passes) return recoding(original, self, args, constants.errno.EFBIG);
      writeFileSync("/dev/null", MARK + FAULT_MARK);
      if (turn === WRITE.isHalved)
        return recoding(original, self, [descriptor, ...halve(...rest)], constants.errno.EFBIG);
      fullDevice ??= openSync("/dev/full", "w");
      return recoding(original, self, [fullDevice, ...rest], constants.errno.ENOSPC);
    },
  };
}

const natives = (process as unknown as { binding(name: string): Record<string, Native> }).binding("fs");
for (const name of [...Object.keys(HALVINGS), "writeFileUtf8", "ftruncate", "copyFile"]) {
  if (natives[name]) natives[name] = new Proxy(natives[name], planned(HALVINGS[name]));
}
