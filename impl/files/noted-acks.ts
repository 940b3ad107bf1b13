import { join } from "node:path";
import { codeOf } from "../errors.js";
import { NOTE_BYTES, readNote } from "../format/ack-note.js";
import { searchOffsets } from "../format/frame.js";
import { addRange, IdRanges } from "../format/id-ranges.js";
import type { JournalState } from "../format/journal.js";
import { type FileName, formatName } from "../format/names.js";
import type { Disk, DiskFile } from "./disk.js";
import { readFully, withFile } from "./transfer.js";

const WINDOW_BYTES = 256 * 2 ** 10;

/** The state, with the acks noted in the part of the newest log that the journal has not heard of. */
export async function withNotedAcks(
  disk: Disk,
  path: string,
  files: readonly FileName[],
  state: JournalState,
): Promise<JournalState> {
  const { closed, lastLog, files: listed } = state;
  const log = files.find(({ kind, number }) => kind === "log" && number === lastLog);
  const heardBytes = log && listed.get(formatName(log))?.[3];
  if (closed || log === undefined || heardBytes === undefined) return state;
  const opening = disk.open(join(path, formatName(log)), { mode: "read" });
  const noted = await withFile(opening, (file) => readNotes(file, log.salt, heardBytes)).catch((error) => {
    // The owner of a queue in use may have just deleted it.
    if (codeOf(error) !== "ENOENT") throw error;
    return [];
  });
  if (noted.length === 0) return state;
  const bounds = new Float64Array(state.gone.bounds.length + noted.length);
  bounds.set(state.gone.bounds);
  bounds.set(noted, state.gone.bounds.length);
  const gone = new IdRanges(bounds);
  return { ...state, gone, marks: new Map([...state.marks].filter(([id]) => !gone.has(id))) };
}

async function readNotes(file: DiskFile, salt: number, from: number): Promise<number[]> {
  const bounds: number[] = [];
  const size = await file.size();
  const window = Buffer.allocUnsafeSlow(Math.max(0, Math.min(WINDOW_BYTES, size - from)));
  for (let base = from; base + NOTE_BYTES <= size; base += WINDOW_BYTES - NOTE_BYTES) {
    const bytes = window.subarray(0, await readFully(file, [window.subarray(0, size - base)], base));
    searchOffsets(bytes, 0, base, (at): undefined => {
      const note = readNote(bytes, at, salt, base + at);
      if (note !== undefined) addRange(bounds, note.firstId, note.endId);
    });
  }
  return bounds;
}
