// Counts one script's work in a way that the machine's load cannot affect: the blocks of code that V8 ran, plus the
// items that built-in calls went over on its behalf. It alters the built-ins, so it needs a process of its own.
import { Session } from "node:inspector/promises";

/** Arrays up to this long count as constant work, since finding the caller from the stack is slow. */
const SHORT = 64;

type Cost = (list: unknown[], result: unknown, args: unknown[]) => number;

const whole: Cost = (list) => list.length;
const made: Cost = (_, result) => (result as unknown[]).length;
const untilFound: Cost = (list, at) => ((at as number) < 0 ? list.length : (at as number));

/** Methods that take a callback need no entry: V8 counts the callback's blocks. */
const ARRAY_COSTS: Record<string, Cost> = {
  shift: whole,
  unshift: whole,
  reverse: whole,
  sort: whole,
  copyWithin: whole,
  includes: whole,
  splice: (list, _, [start]) => ((start as number) < 0 ? -(start as number) : list.length - (start as number)),
  indexOf: untilFound,
  lastIndexOf: (list, at) => list.length - (at as number),
  slice: made,
  concat: made,
  toSpliced: made,
  toSorted: made,
  toReversed: made,
  with: made,
};

type Methods = Record<PropertyKey, (this: never, ...args: unknown[]) => unknown>;

/** Call it before the script is compiled. Gives a function that tells the work done since it was last asked. */
export async function countWorkOf(script: string): Promise<() => Promise<number>> {
  let items = 0;
  function isCalledByScript(callee: (...args: never[]) => unknown): boolean {
    const caller = { stack: "" };
    Error.captureStackTrace(caller, callee);
    return caller.stack.includes(script);
  }
  // The second frame is the caller where the first is a built-in, such as `new Set`.
  Error.stackTraceLimit = 2;

  for (const [name, cost] of Object.entries(ARRAY_COSTS)) {
    const methods = Array.prototype as unknown as Methods;
    const original = methods[name] as Methods[string];
    methods[name] = function counted(this: unknown[], ...args) {
      const result = Reflect.apply(original, this, args);
      const spent = cost(this, result, args);
      if (spent > SHORT && isCalledByScript(counted)) items += spent;
      return result;
    };
  }
  // A spread or a copy runs no block of the script, so count its iterations.
  for (const methods of [Array.prototype, Set.prototype, Map.prototype] as unknown as Methods[]) {
    for (const name of [Symbol.iterator, "keys", "values", "entries"]) {
      const original = methods[name] as Methods[string];
      methods[name] = function counted(this: { length?: number; size: number }) {
        const iterator: Iterator<unknown> = Reflect.apply(original, this, []) as never;
        if ((this.length ?? this.size) <= SHORT || !isCalledByScript(counted)) return iterator;
        const next = iterator.next.bind(iterator);
        iterator.next = () => {
          items++;
          return next();
        };
        return iterator;
      };
    }
  }

  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  return async () => {
    const { result } = await session.post("Profiler.takePreciseCoverage");
    const ranges = result
      .filter(({ url }) => url === script)
      .flatMap(({ functions }) => functions.flatMap((f) => f.ranges));
    const work = ranges.reduce((sum, { count }) => sum + count, items);
    items = 0;
    return work;
  };
}
