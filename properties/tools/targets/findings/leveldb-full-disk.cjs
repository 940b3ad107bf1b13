const { ClassicLevel } = require("classic-level");
const onExt4 = require("./ext4.cjs");

onExt4(async ({ dir, fillDisk }) => {
  const db = new ClassicLevel(`${dir}/db`);
  await db.put("before", "x", { sync: true });
  const free = fillDisk();
  await db.put("during", "x".repeat(10_000), { sync: true }).catch((error) => console.log(error.message));
  free();
  await db.put("after", "x", { sync: true });
  await db.close();
  await db.open();
  console.log("after a restart:", await db.keys().all());
  await db.close();
});
