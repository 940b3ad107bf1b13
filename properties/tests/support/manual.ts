import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../search/campaign/paste.js";
import { temporaryDirectory } from "./queues.js";

/** Gives a file with the first `js` block after a heading. Its "varq" is this checkout's engine; `paths` places other imports. */
export async function writeBlock(page, heading, paths = {}) {
  const markdown = await readFile(join(PACKAGE_ROOT, page), "utf8");
  const [, code] = new RegExp(`# ${heading}.*?\`\`\`js\\s(.*?)\`\`\``, "s").exec(markdown);
  const engine = join(PACKAGE_ROOT, "impl/index.ts");
  const places = { varq: engine, "varq-engine": engine, ...paths };
  const file = join(await temporaryDirectory(), "block.js");
  await writeFile(
    file,
    code.replace(/from "(.+?)"/g, (_, name) => `from ${JSON.stringify(places[name] ?? name)}`),
  );
  return file;
}

export const importBlock = async (...block) => import(await writeBlock(...block));
