const { Queue } = require("embedded-queue");
const onExt4 = require("./ext4.cjs");

onExt4(async ({ dir, fillDisk }) => {
  const open = () => Queue.createQueue({ filename: `${dir}/jobs.db` });
  const queue = (await open()).on("error", () => {});
  const create = (data) => queue.createJob({ type: "job", data });
  for (let n = 0; n < 20; n++) await create(n);
  const free = fillDisk();
  await create("x".repeat(100_000)).catch((error) => console.log("refused:", error.code));
  free();
  const { id } = await create("confirmed");
  console.log("after a restart, the confirmed job is", (await (await open()).findJob(id))?.data ?? "gone");
});
