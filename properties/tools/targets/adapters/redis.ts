// A Redis stream with one consumer group.
import type { TargetModule } from "../../../drivers/target/contract.js";
import { importPeer } from "../../bench/peers.js";
import { IMPATIENT, type RedisSettings, startRedis } from "./redis-server.js";

type Entry = [id: Buffer, fields: [name: Buffer, body: Buffer]];

interface Client {
  callBuffer(...words: unknown[]): Promise<unknown>;
  disconnect(): void;
}

const { Redis } = await importPeer<{ Redis: new (options: object) => Client }>("ioredis");

export const redis = (settings: RedisSettings): TargetModule => ({
  async open(dir) {
    const server = await startRedis(dir, settings);
    const client = new Redis({ host: server.host, port: server.port, protocol: 2, ...IMPATIENT });
    async function read(count: number, from: string): Promise<Entry[]> {
      const streams = await client.callBuffer("XREADGROUP", "GROUP", "g", "c", "COUNT", count, "STREAMS", "q", from);
      return (streams as [Buffer, Entry[]][] | null)?.[0]?.[1] ?? [];
    }
    if (!(await client.callBuffer("EXISTS", "q"))) await client.callBuffer("XGROUP", "CREATE", "q", "g", 0, "MKSTREAM");
    const unacked = await read(0, "0");
    return {
      publish: (body) => client.callBuffer("XADD", "q", "*", "body", body),
      async fetch() {
        const entry = unacked.shift() ?? (await read(1, ">"))[0];
        return entry && { body: entry[1][1], ack: () => client.callBuffer("XACK", "q", "g", entry[0]) };
      },
      async close() {
        client.disconnect();
        await server.stop();
      },
    };
  },
});
