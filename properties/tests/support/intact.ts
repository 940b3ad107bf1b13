// What a disk still holds, whether or not a queue lists it.
import { basename } from "node:path";
import { parseName } from "../../../impl/format/names.js";
import { eachRecordOfFrame } from "../../../impl/format/records.js";
import { walkBlocks } from "../../../impl/store/offline/walk.js";

export const isSetAside = (path) => path.includes("/set-aside/");

/** Tells messages apart even if an id was given out twice. */
export const keyOf = ({ id, body }) => `${id} ${Buffer.from(body).toString("latin1")}`;

/** The keys of the messages in intact blocks, once for each copy. */
export async function intactCopies(machine, isWanted = (_path) => true) {
  const keys = [];
  for (const { path } of machine.files()) {
    const name = parseName(basename(path).replace(/\.\d+$/, ""));
    if (!isWanted(path) || !["log", "packed"].includes(name?.kind)) continue;
    const bytes = machine.readFile(path);
    const add = (id, body) => keys.push(keyOf({ id, body }));
    await walkBlocks(
      { name, read: async ([into], at) => bytes.copy(into, 0, at) },
      { from: 0, to: bytes.length, visit: (header, frame) => frame && eachRecordOfFrame(frame, header, add) },
    );
  }
  return keys;
}

/** The content of each finished file in set-aside. */
export function setAsideContents(machine) {
  const paths = machine.files().filter(({ path }) => isSetAside(path) && basename(path) !== "unfinished");
  return paths.map(({ path }) => machine.readFile(path).toString("latin1"));
}
