const { mkdtempSync } = require("node:fs");
const start = require("./beanstalkd.cjs");

(async () => {
  const failing = ["strace", "--trace=fsync,fdatasync", "--inject=fsync,fdatasync:error=EIO"];
  const server = await start(mkdtempSync("/tmp/beanstalkd-"), failing);
  await server.put("x");
  await server.stop();
})();
