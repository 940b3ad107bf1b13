import { once } from "node:events";
import { createServer, Socket } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { accepts, freePort, LOOPBACK } from "../drivers/process/loopback.js";

test("a port accepts while a server listens on it", async () => {
  const server = createServer().listen(0, LOOPBACK);
  await once(server, "listening");
  const { port } = server.address();
  expect(await accepts(port)).toBe(true);
  await once(server.close(), "close");
  expect(await accepts(port)).toBe(false);
});

test("a socket that connects to itself is not taken for a server", async () => {
  const port = await freePort();
  const { connect } = Socket.prototype;
  const spy = vi.spyOn(Socket.prototype, "connect").mockImplementationOnce(function () {
    return connect.call(this, { host: LOOPBACK, port, localAddress: LOOPBACK, localPort: port });
  });
  onTestFinished(() => spy.mockRestore());
  expect(await accepts(port)).toBe(false);
});
