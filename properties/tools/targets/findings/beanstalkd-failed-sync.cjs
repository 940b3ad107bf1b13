const start = require("./beanstalkd.cjs");
const onExt4 = require("./ext4.cjs");

onExt4(async ({ dir, failWrites, cutPower }) => {
  const heal = failWrites();
  let server = await start(dir);
  await server.put("x");
  heal();
  await cutPower(server.stop);
  server = await start(dir);
  await server.count();
  await server.stop();
});
