const { execFileSync } = require("node:child_process");
const { mkdtempSync } = require("node:fs");
const start = require("./beanstalkd.cjs");

(async () => {
  const dir = mkdtempSync("/tmp/beanstalkd-");
  let server = await start(dir);
  execFileSync("prlimit", [`--pid=${server.pid}`, "--fsize=0:"]);
  await server.put("x");
  execFileSync("prlimit", [`--pid=${server.pid}`, "--fsize=unlimited:"]);
  for (let n = 0; n < 3; n++) await server.put("x");
  await server.stop();
  server = await start(dir);
  await server.count();
  await server.stop();
})();
