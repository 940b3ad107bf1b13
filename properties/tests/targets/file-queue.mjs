// A queue with a file for each message. It is correct unless it is given a flaw.
import fs from "node:fs";
import { join } from "node:path";

export const FLAWS = [
  "dropsEmpty",
  "sortsAsText",
  "holdsWrites",
  "fetchDeletes",
  "forgetsAcks",
  "requeuesLast",
  "storesText",
  "writesInPlace",
  "fileUnsynced",
  "syncsAfterRename",
  "renameUnsynced",
  "deletionUnsynced",
];

function sync(path) {
  const descriptor = fs.openSync(path, "r");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

export function fileQueue(flaw) {
  return {
    async open(dir) {
      const byNumber = (a, b) => a - b;
      const names = fs.readdirSync(dir).filter((name) => /^\d+$/.test(name));
      let ready = (flaw === "sortsAsText" ? names.sort() : names.sort(byNumber)).map(Number);
      let next = Math.max(-1, ...ready) + 1;
      const pathOf = (id) => join(dir, String(id));
      const heldBack = new Map();

      function write(id, body) {
        const partial = flaw === "writesInPlace" ? pathOf(id) : join(dir, "partial");
        fs.writeFileSync(partial, flaw === "storesText" ? body.toString() : body);
        if (flaw !== "fileUnsynced" && flaw !== "syncsAfterRename") sync(partial);
        fs.renameSync(partial, pathOf(id));
        if (flaw === "syncsAfterRename") sync(pathOf(id));
        if (flaw !== "renameUnsynced") sync(dir);
      }

      return {
        async publish(body) {
          if (flaw === "dropsEmpty" && body.length === 0) return;
          const id = next++;
          if (flaw === "holdsWrites") heldBack.set(id, body);
          else write(id, body);
          ready.push(id);
        },
        async fetch() {
          const id = ready.shift();
          if (id === undefined) return undefined;
          const body = heldBack.get(id) ?? (await fs.promises.readFile(pathOf(id)));
          if (flaw === "fetchDeletes") {
            fs.unlinkSync(pathOf(id));
            return { body, async ack() {} };
          }
          return {
            body,
            async ack() {
              if (flaw !== "forgetsAcks" && !heldBack.delete(id)) fs.unlinkSync(pathOf(id));
              if (flaw !== "deletionUnsynced") sync(dir);
            },
            async requeue() {
              ready = flaw === "requeuesLast" ? [...ready, id] : [...ready, id].sort(byNumber);
            },
          };
        },
        async close() {
          for (const [id, body] of heldBack) write(id, body);
        },
      };
    },
  };
}
