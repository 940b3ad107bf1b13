// Random calls on a few files, from a seed: `node file-calls.mjs DIRECTORY SEED`.
import fs from "node:fs";
import seedrandom from "seedrandom";

const [directory, seed] = process.argv.slice(2);
const random = seedrandom(seed);
const below = (limit) => Math.floor(random() * limit);
const among = (choices) => choices[below(choices.length)];
const name = () => among(["a", "b", "c", "d/a", "d/b", "e/a"]);
const bytes = () => Buffer.alloc(1 + below(among([100, 3000, 20_000])), 1 + below(255));
const { O_RDWR, O_CREAT, O_DSYNC } = fs.constants;

function using(path, flags, use) {
  const descriptor = fs.openSync(path, flags);
  use(descriptor);
  fs.closeSync(descriptor);
}

const CALLS = [
  () => fs.appendFileSync(name(), bytes()),
  () => fs.appendFileSync(name(), bytes()),
  () => fs.writeFileSync(name(), bytes()),
  () => using(name(), "r+", (file) => fs.writevSync(file, [bytes(), bytes()], below(5000))),
  () => using(name(), "r+", (file) => [fs.readSync(file, bytes()), fs.writeSync(file, bytes())]),
  () => using(name(), O_RDWR | O_CREAT | O_DSYNC, (file) => fs.writeSync(file, bytes())),
  () => fs.truncateSync(name(), below(9000)),
  () => fs.renameSync(name(), name()),
  () => fs.linkSync(name(), name()),
  () => fs.copyFileSync(name(), name()),
  () => fs.unlinkSync(name()),
  () => fs.mkdirSync(among(["d", "e"])),
  () => among([() => fs.renameSync("d", "e"), () => fs.rmdirSync("e")])(),
  () => using(name(), "r", among([fs.fsyncSync, fs.fdatasyncSync])),
  () => using(among([".", "d", name()]), "r", fs.fsyncSync),
];

process.chdir(directory);
for (let calls = 10 + below(60); calls > 0; calls--) {
  try {
    among(CALLS)();
  } catch (error) {
    if (!["ENOENT", "EEXIST", "ENOTEMPTY"].includes(error.code)) throw error;
  }
}
