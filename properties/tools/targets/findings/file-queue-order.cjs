const { mkdtempSync } = require("node:fs");
const { promisify } = require("node:util");
const { Queue } = require("file-queue");

async function round() {
  let queue;
  await new Promise((ready) => {
    queue = new Queue({ path: mkdtempSync("/tmp/file-queue-"), persistent: false }, ready);
  });
  const popped = [];
  for (let n = 0; n < 12; n++) await promisify(queue.push).call(queue, n);
  for (let n = 0; n < 12; n++) popped.push(await promisify(queue.pop).call(queue));
  console.log(popped.join(" "));
}

(async () => {
  for (let n = 0; n < 10; n++) await round();
})();
