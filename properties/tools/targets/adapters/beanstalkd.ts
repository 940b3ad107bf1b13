import type { TargetModule } from "../../../drivers/target/contract.js";
import { startServer } from "../../../drivers/target/server.js";
import { connectBeanstalk } from "./beanstalk-client.js";

export const beanstalkd = (sync: "-f0" | "-F"): TargetModule => ({
  // Its default limit.
  maxBodyBytes: 65_535,
  async open(dir) {
    const server = await startServer(({ host, port }) => ["beanstalkd", "-l", host, "-p", port, "-b", dir, sync]);
    const { ask, close } = connectBeanstalk(server.port, server.host);
    // It listens before it has read its log and begun a new one, so wait for a first reply.
    await ask(["WATCHING"], "watch default");
    return {
      publish: (body) => ask(["INSERTED"], `put 0 0 3600 ${body.length}`, body),
      async fetch() {
        const { id, body } = await ask(["RESERVED", "TIMED_OUT"], "reserve-with-timeout 0");
        const ack = () => ask(["DELETED"], `delete ${id}`);
        return body && { body, ack, requeue: () => ask(["RELEASED"], `release ${id} 0 0`) };
      },
      async close() {
        close();
        await server.stop();
      },
    };
  },
});
