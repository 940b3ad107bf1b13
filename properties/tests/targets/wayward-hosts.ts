// Stands in for a target's processes, with a queue in memory that takes every liberty it is given, at random.
import seedrandom from "seedrandom";

export function waywardHosts(seed, liberties) {
  const random = seedrandom(String(seed));
  const may = (liberty) => liberties.includes(liberty);
  const toss = () => random() < 0.5;
  const anywhere = (length) => Math.floor(random() * length);
  const unacked = new Map();
  let ready = [];
  let acked = [];
  let ids = 0;
  let isOpen = false;

  function putBack(message) {
    const behind = ready.findIndex(({ id }) => id > message.id);
    const place = behind < 0 ? ready.length : behind;
    ready.splice(may("requeueOrder") ? anywhere(ready.length + 1) : place, 0, message);
  }

  function stop(killed) {
    const revoked = killed && may("durableAcks") ? acked.filter(toss) : [];
    for (const message of [...unacked.values(), ...revoked]) putBack(message);
    unacked.clear();
    acked = [];
    ready = ready.filter(({ persistent }) => (persistent && !may("durability")) || toss());
    for (const message of ready) {
      message.redelivered ||= killed && toss();
      if (may("forgetsFlags")) message.redelivered = false;
    }
    isOpen = false;
  }

  function perform({ name, body, persistent, handle }) {
    if (name === "open") isOpen = true;
    if (name === "close") stop(false);
    if (name === "publish") ready.push({ id: ids++, body, persistent, redelivered: false });
    if (name === "ack") acked.push(unacked.get(handle));
    if (name === "requeue" && !may("losesRequeued")) putBack(unacked.get(handle));
    if (name !== "fetch") return void unacked.delete(handle);
    if (may("peeks")) return ready[0];
    const [message] = ready.splice(may("order") ? anywhere(ready.length) : 0, 1);
    if (!message) return undefined;
    unacked.set(handle, { ...message, redelivered: true });
    return { ...message, canRequeue: true };
  }

  // A call has two moments: before it takes effect, and after.
  const host = {
    async call({ call, killAfter }) {
      const value = killAfter === 0 ? undefined : perform(call);
      return killAfter < 2 ? { varq: "stopped", moment: "here" } : { varq: "returned", value, moments: 2 };
    },
  };
  return {
    take: async () => ({ host }),
    giveBack() {},
    kill: async () => isOpen && stop(true),
    inDirectory: (use) => use("nowhere"),
  };
}
