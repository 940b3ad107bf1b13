/**
 * Has V8 free delivered bodies with a scavenge, its cheap collection of young objects. Left alone, V8 scavenges only
 * when its heap fills, which large bodies hardly touch, and so it traces the whole program's heap for each 8 MiB of them.
 */

import { getHeapSpaceStatistics, getHeapStatistics } from "node:v8";
// biome-ignore lint/style/noRestrictedImports: what a simulated `Disk` defers must not depend on earlier runs.
import { realClock } from "../../files/real-clock.js";

const BYTES_PER_SCAVENGE = 4 * 2 ** 20;
// Filling a larger young generation could cost more than it saves.
const MOST_ROOM_BYTES = 64 * 2 ** 20;
// Near the heap limit, each collection is a full one. Of what V8 calls available, up to 192 MiB is for young objects.
const LEAST_AVAILABLE_BYTES = 256 * 2 ** 20;
// A page of the heap is 256 KiB, less a header.
const LEAST_PAGE_ROOM_BYTES = 248 * 2 ** 10;
// With its own header, this is the longest string that goes in such a page, and a second does not fit.
const FILLER_BYTES = 128 * 2 ** 10 - 16;

/** For the whole process, like the heap. */
let allocatedBytes = 0;

export function noteAllocated(bytes: number): void {
  allocatedBytes += bytes;
}

/** Call after an ack. By the next turn its bodies are garbage, and the freeing can overlap with a wait for the disk. */
export function scavengeIfDue(): void {
  if (allocatedBytes < BYTES_PER_SCAVENGE) return;
  allocatedBytes = 0;
  realClock.defer(scavenge);
}

/** Fills the young generation, since asking V8 for a collection needs a flag that the whole program would see. */
function scavenge(): void {
  if (getHeapStatistics().total_available_size < LEAST_AVAILABLE_BYTES) return;
  const room = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")?.space_available_size;
  if (room === undefined || room > MOST_ROOM_BYTES) return;
  // No compiler drops a native call. A filler must not be stored, or a full collection that is under way would keep it.
  const filler = Buffer.allocUnsafeSlow(FILLER_BYTES);
  for (let pages = room / LEAST_PAGE_ROOM_BYTES + 1; pages > 0; pages--) filler.toString("latin1");
}
