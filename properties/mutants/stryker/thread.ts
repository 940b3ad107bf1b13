// Holds the instrumented code and the checks, and runs one check for each message.
import { setMaxListeners } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import fc from "fast-check";
import { type Checks, groups, loadChecks } from "./checks.js";

/** By mutant: the number of bits in the count of times that it was reached. */
export type Reach = Uint8Array;

export interface Start {
  /** A mutant in code that runs on import must be switched on before it. */
  readonly staticMutant?: number | undefined;
}

export interface Loaded {
  readonly groups: readonly string[];
  readonly staticReach: Reach;
}

export interface Run {
  readonly check: string;
  readonly mutant?: number | undefined;
  /** A mutant that is passed more often than this is in an endless loop. */
  readonly mostPasses?: number;
  readonly isCounting?: true;
}

export type Request = Run | { readonly load: string };

export interface Reply {
  readonly failure: string | undefined;
  readonly hasLooped: boolean;
  readonly reach: Reach;
}

const NONE = -1;
const MOST_MUTANTS = 2 ** 14;
const port = parentPort as MessagePort;
const resting = (workerData as Start).staticMutant ?? NONE;
let passesLeft = Number.POSITIVE_INFINITY;

/** compile.ts makes the code use this. */
const mutants = {
  active: resting,
  hits: new Uint32Array(MOST_MUTANTS),
  pass(): true {
    if (--passesLeft < 0) throw new Error("it loops");
    return true;
  },
};
Object.defineProperty(globalThis, "mutants", { value: mutants });

const readReach = (): Reach => Uint8Array.from(mutants.hits, (hits) => 32 - Math.clz32(hits));

const checks: Checks = new Map();
let escaped: unknown;
process.on("unhandledRejection", (reason) => {
  escaped = reason;
});

/** The check's failure, if any. With the port let go, an event loop that runs dry shows a hang at once. */
function failureOf(check: string): Promise<string | undefined> {
  port.unref();
  return new Promise<string | undefined>((resolve) => {
    process.once("beforeExit", () => setImmediate(resolve, "it waits for nothing"));
    (checks.get(check) as () => Promise<unknown>)()
      .then(() => undefined, String)
      .then(resolve);
  }).finally(() => {
    process.removeAllListeners("beforeExit");
    port.ref();
  });
}

async function run({ check, mutant, mostPasses, isCounting }: Run): Promise<Reply> {
  mutants.hits.fill(0);
  escaped = undefined;
  [mutants.active, passesLeft] = [mutant ?? NONE, mostPasses ?? Number.POSITIVE_INFINITY];
  const thrown = await failureOf(check);
  await nextTurn();
  const hasLooped = passesLeft < 0;
  [mutants.active, passesLeft] = [resting, Number.POSITIVE_INFINITY];
  const failure = thrown ?? (escaped === undefined ? undefined : `unhandled: ${escaped}`);
  return { failure, hasLooped, reach: isCounting ? readReach() : new Uint8Array() };
}

async function load(group: string): Promise<string[]> {
  const loaded = await loadChecks(group);
  for (const [name, check] of loaded) checks.set(name, check);
  return [...loaded.keys()];
}

// Each run of a test leaves a listener on the signal that vitest gave it.
setMaxListeners(0);
fc.configureGlobal({ endOnFailure: true });
await Promise.all(
  ["model/index.js", "impl/index.js", "impl/operations/index.js"].map((path) => import(`../../../${path}`)),
);
port.on("message", (request: Request) => {
  ("load" in request ? load(request.load) : run(request)).then(
    (answer) => port.postMessage(answer),
    // Past the handler of rejections, so that it ends the thread.
    (error) =>
      setImmediate(() => {
        throw error;
      }),
  );
});
port.postMessage({ groups: groups(), staticReach: readReach() } satisfies Loaded);
