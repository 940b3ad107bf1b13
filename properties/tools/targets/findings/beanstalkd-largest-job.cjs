const { mkdtempSync } = require("node:fs");
const start = require("./beanstalkd.cjs");

(async () => {
  const dir = mkdtempSync("/tmp/beanstalkd-");
  let server = await start(dir);
  for (const size of [65_533, 65_534, 1]) await server.put("x".repeat(size));
  await server.count();
  await server.stop();
  server = await start(dir);
  await server.count();
  await server.stop();
})();
