import { connect } from "node:net";

export interface Beanstalk {
  /** Rejects unless the reply's first word is one of `expected`. */
  ask(expected: string[], line: string, body?: Buffer): Promise<{ id: string | undefined; body: Buffer | undefined }>;
  close(): void;
}

/** One connection, with one command on it at a time. */
export function connectBeanstalk(port: number, host: string): Beanstalk {
  const socket = connect({ port, host, noDelay: true });
  const chunks: AsyncIterator<Buffer> = socket[Symbol.asyncIterator]();
  let turn: Promise<unknown> = Promise.resolve();

  async function exchange(expected: string[], line: string, body?: Buffer): ReturnType<Beanstalk["ask"]> {
    socket.write(`${line}\r\n${body ? `${body.toString("latin1")}\r\n` : ""}`, "latin1");
    for (let reply = ""; ; ) {
      const chunk = await chunks.next();
      if (chunk.done) throw new Error("beanstalkd closed the connection.");
      reply += chunk.value.toString("latin1");
      const [head, word = "", id, size] = /^(\w+) ?(\d+)? ?(\d+)?\r\n/.exec(reply) ?? [];
      if (!head || (size && reply.length < head.length + Number(size) + 2)) continue;
      if (!expected.includes(word)) throw new Error(`beanstalkd answered "${line}" with ${word}.`);
      return { id, body: size ? Buffer.from(reply.slice(head.length, -2), "latin1") : undefined };
    }
  }

  return {
    ask(...request) {
      const reply = turn.then(() => exchange(...request));
      turn = reply.catch(() => {});
      return reply;
    },
    close: () => void socket.destroy(),
  };
}
