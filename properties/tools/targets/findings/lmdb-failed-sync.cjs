const { open } = require("lmdb");
const onExt4 = require("./ext4.cjs");

// A failed commit also rejects a promise of lmdb's own.
process.on("unhandledRejection", () => {});

onExt4(async ({ dir, failWrites, cutPower }) => {
  // `safeRestore` stands in for the new boot id that a real power cut brings.
  const options = { path: `${dir}/db.mdb`, safeRestore: true, overlappingSync: process.argv[2] !== "plain" };
  let db = open(options);
  async function put(key, size) {
    const flushed = db.put(key, "x".repeat(size)).then(() => db.flushed);
    console.log(
      `put ${key}:`,
      await flushed.then(
        () => "flushed",
        () => "failed",
      ),
    );
  }
  await put("before", 10);
  const heal = failWrites();
  await put("during", 50_000);
  heal();
  await put("after", 10);
  await cutPower(() => db.close());
  db = open(options);
  for (const key of ["before", "during", "after"]) console.log(`${key}:`, db.getBinary(key)?.subarray(0, 12));
  await db.close();
});
