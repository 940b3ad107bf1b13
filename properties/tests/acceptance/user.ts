// A user's shell, outside the checkout.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { PACKAGE_ROOT } from "../../search/campaign/paste.js";

// Under `npm run`, these would point the inner npm back at the checkout.
export const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_config_.*prefix|NODE_PATH)$/.test(name)),
);

export function scratchDirectory() {
  const scratch = mkdtempSync(join(tmpdir(), "varq-package-"));
  afterAll(() => rmSync(scratch, { recursive: true }));
  return scratch;
}

export function shell(cwd, command, status = 0) {
  const result = spawnSync(command, { cwd, env, shell: true, encoding: "utf8" });
  expect(result.status, `${command}\n${result.stdout}\n${result.stderr}`).toBe(status);
  return result.stdout;
}

/** Packs a folder of the checkout, and gives the tarball's path. */
export function pack(folder) {
  const destination = scratchDirectory();
  shell(PACKAGE_ROOT, `npm pack ${folder} --pack-destination "${destination}"`);
  return join(destination, readdirSync(destination)[0]);
}

/** These packages at the versions that the checkout uses, as arguments for `npm install`. */
export function asInCheckout(...names) {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
  return names.map((name) => `"${name}@${dependencies[name] ?? devDependencies[name]}"`).join(" ");
}
