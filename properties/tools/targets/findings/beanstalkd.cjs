// Starts beanstalkd -f0 on a socket in `dir`, for the scripts beside this.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { connect } = require("node:net");
const { setTimeout: sleep } = require("node:timers/promises");

module.exports = async function start(dir) {
  // With SIGXFSZ ignored, a write past the limit on file size fails, and does not end the server.
  const command = 'trap "" XFSZ; exec beanstalkd -l "unix:$0/socket" -b "$0" -f0';
  const server = spawn("sh", ["-c", command, dir]);
  server.stderr.pipe(process.stderr, { end: false });
  await sleep(2000);
  const socket = connect(`${dir}/socket`).setEncoding("latin1");
  async function ask(command) {
    socket.write(`${command}\r\n`);
    return (await once(socket, "data"))[0];
  }
  return {
    pid: server.pid,
    put: async (body) =>
      console.log(`put of ${body.length} bytes:`, (await ask(`put 0 0 60 ${body.length}\r\n${body}`)).trim()),
    count: async () => console.log(/current-jobs-ready: \d+/.exec(await ask("stats"))[0]),
    async stop() {
      socket.destroy();
      server.kill();
      await once(server, "exit");
    },
  };
};
