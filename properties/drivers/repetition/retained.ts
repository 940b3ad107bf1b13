// Weighs what one script has allocated and is still alive. The size of the whole heap would not do: it moves by a page
// at a time, and holds the simulated disk too.
import type { HeapProfiler } from "node:inspector";
import { Session } from "node:inspector/promises";
import { collectGarbage } from "../heap/gauge.js";

const SAMPLING_BYTES = 512;

export interface Retained {
  readonly bytes: number;
  /** The script's function that allocated the most of it. */
  readonly mostBy: string | undefined;
}

/** Only what is allocated from now on counts, by the script or by anything that it calls. */
export async function weighAllocationsOf(script: string): Promise<() => Promise<Retained>> {
  const session = new Session();
  session.connect();
  await session.post("HeapProfiler.startSampling", { samplingInterval: SAMPLING_BYTES });
  return async () => {
    collectGarbage();
    const bytesBy = new Map<string, number>();
    function visit({ callFrame, selfSize, children }: HeapProfiler.SamplingHeapProfileNode, caller?: string): void {
      const owner = callFrame.url === script ? callFrame.functionName || (caller ?? "a callback") : caller;
      if (owner !== undefined) bytesBy.set(owner, (bytesBy.get(owner) ?? 0) + selfSize);
      for (const child of children) visit(child, owner);
    }
    visit((await session.post("HeapProfiler.getSamplingProfile")).profile.head);
    const owners = [...bytesBy].sort(([, a], [, b]) => b - a);
    return { bytes: owners.reduce((sum, [, bytes]) => sum + bytes, 0), mostBy: owners[0]?.[0] };
  };
}
