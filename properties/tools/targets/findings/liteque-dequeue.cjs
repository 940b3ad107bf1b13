const { buildDBClient, SqliteQueue } = require("liteque");

const db = buildDBClient(":memory:", { runMigrations: true });
const queue = new SqliteQueue("jobs", db, { defaultJobArgs: { numRetries: 0 }, keepFailedJobs: false });
queue
  .enqueue("job")
  .then(() => queue.attemptDequeue({ timeoutSecs: 60 }))
  .then(console.log, (error) => console.log(error.message));
