import { join } from "node:path";
import { codeOf } from "../errors.js";
import { NOTE_BYTES, readNote } from "../format/ack-note.js";
import { searchOffsets } from "../format/frame.js";
import { addRange, IdRanges } from "../format/id-ranges.js";
import type { JournalState } from "../format/journal.js";
import { type FileName, formatName } from "../format/names.js";
import type { Disk, DiskFile } from "./disk.js";
import { searchFile } from "./scan.js";
import { readFully, withFile } from "./transfer.js";

/** Adds to `state` the acks noted in the newest log, past the length that the journal records for it. */
export async function withNotedAcks(
  disk: Disk,
  path: string,
  files: readonly FileName[],
  state: JournalState,
): Promise<JournalState> {
  const { closed, lastLog, files: listed } = state;
  const log = files.find(({ kind, number }) => kind === "log" && number === lastLog);
  const listedBytes = log && listed.get(formatName(log))?.[3];
  if (closed || log === undefined || listedBytes === undefined) return state;
  const opening = disk.open(join(path, formatName(log)), { mode: "read" });
  const noted = await withFile(opening, (file) => readNotes(file, log.salt, listedBytes)).catch((error) => {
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
  const source = { read: (buffers: readonly Uint8Array[], offset: number) => readFully(file, buffers, offset) };
  await searchFile(source, { from, to: await file.size() }, NOTE_BYTES, (window, offset) =>
    searchOffsets(window, 0, offset, (at): undefined => {
      const note = readNote(window, at, salt, offset + at);
      if (note !== undefined) addRange(bounds, note.firstId, note.endId);
    }),
  );
  return bounds;
}
