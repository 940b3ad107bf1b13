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
];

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
        if (flaw === "writesInPlace") return fs.writeFileSync(pathOf(id), body);
        fs.writeFileSync(join(dir, "partial"), flaw === "storesText" ? body.toString() : body);
        fs.renameSync(join(dir, "partial"), pathOf(id));
      }

      return {
        async publish(body) {
          if (flaw === "dropsEmpty" && body.length === 0) return;
          if (flaw === "holdsWrites") heldBack.set(next, body);
          else write(next, body);
          ready.push(next++);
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
