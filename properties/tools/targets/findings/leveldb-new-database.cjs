const { ClassicLevel } = require("classic-level");
const onExt4 = require("./ext4.cjs");

onExt4(async ({ dir, cutPower }) => {
  const db = new ClassicLevel(`${dir}/db`);
  await db.open();
  await cutPower(() => db.close());
  await db.open().then(
    () => console.log("opened"),
    (error) => console.log(error.cause.message),
  );
  await db.close();
});
