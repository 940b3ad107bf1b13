// Holds the instrumented code and the checks, and runs one check for each message.
import { setImmediate as nextTurn } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import fc from "fast-check";
import type { Check } from "./checks.js";

export type Hits = Record<string, number>;

export interface Start {
  /** A mutant in code that runs on import must be switched on before it. */
  readonly staticMutant?: string | undefined;
}

export interface Loaded {
  readonly checks: readonly Omit<Check, "run">[];
  readonly staticHits: Hits;
}

export interface Request {
  readonly check: string;
  readonly mutant?: string | undefined;
  readonly hitLimit?: number | undefined;
  readonly isCounting?: true;
}

export interface Reply {
  readonly failure?: string | undefined;
  readonly hits: Hits;
}

/** The global through which Stryker's switches are set and read. */
const stryker = {
  activeMutant: (workerData as Start).staticMutant,
  hitCount: 0,
  hitLimit: undefined as number | undefined,
};
/** By mutant. compile.ts makes the code count into this. */
const mutantHits = new Float64Array(2 ** 15);
Object.assign(globalThis, { __stryker__: stryker, mutantHits });

function readHits(): Hits {
  const hits: Hits = {};
  for (let id = 0; id < mutantHits.length; id++) if (mutantHits[id]) hits[id] = mutantHits[id] as number;
  return hits;
}

await Promise.all([import("../../../model/index.js"), import("../../../impl/index.js")]);
const staticHits = readHits();
fc.configureGlobal({ endOnFailure: true });
const { exampleChecks, generatedChecks } = await import("./checks.js");
const checks = new Map([...generatedChecks(), ...(await exampleChecks())].map((check) => [check.name, check]));
let escaped: unknown;
process.on("unhandledRejection", (reason) => {
  escaped = reason;
});

parentPort?.on("message", async ({ check, mutant, hitLimit, isCounting }: Request) => {
  mutantHits.fill(0);
  escaped = undefined;
  Object.assign(stryker, { activeMutant: mutant, hitCount: 0, hitLimit });
  const thrown = await (checks.get(check) as Check).run().then(() => undefined, String);
  await nextTurn();
  const failure = thrown ?? (escaped === undefined ? undefined : `unhandled: ${escaped}`);
  parentPort?.postMessage({ failure, hits: isCounting ? readHits() : {} } satisfies Reply);
});
const names = [...checks.values()].map(({ name, isGenerated }) => ({ name, isGenerated }));
parentPort?.postMessage({ checks: names, staticHits } satisfies Loaded);
