export const [KIB, MIB] = [2 ** 10, 2 ** 20];
export const TRANSIENT = { persistent: false };

export const bodies = (count, size) => Array(count).fill(Buffer.alloc(size, 1));
export const idsOf = (deliveries) => deliveries.map(({ id }) => id);
export const bytesOf = (items) => items.reduce((sum, { bytes }) => sum + bytes, 0);

/** The disk operations that `work` causes, by kind. */
export async function operationsOf(machine, work) {
  const start = machine.log.length;
  const result = await work();
  await machine.idle();
  const log = machine.log.slice(start);
  const of = (kind) => log.filter((operation) => operation.kind === kind);
  return { result, log, reads: of("read"), writes: of("write") };
}
