import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { join } from "shlex";

/** True in a checkout, where tsx or vitest runs the TypeScript; false once compiled. */
export const FROM_SOURCE: boolean = import.meta.url.endsWith(".ts");

export const PACKAGE_ROOT: string = dirname(createRequire(import.meta.url).resolve("varq/package.json"));

/** A file among a command's arguments. */
export interface FileArgument {
  readonly path: string;
}

/** A `varq` command, as a POSIX shell in the current directory needs it typed. */
export function varqCommand(name: string, ...args: readonly (string | FileArgument)[]): string {
  const words = args.map((arg) => (typeof arg === "string" ? arg : tidy(arg.path)));
  const prefix = relative(PACKAGE_ROOT, ".") === "" ? [] : ["--prefix", PACKAGE_ROOT];
  if (FROM_SOURCE) return join(["npm", ...prefix, "run", name, "--", ...words]);
  // Where varq is not a local dependency, npx would go to the registry for it.
  if (existsSync("node_modules/.bin/varq")) return join(["npx", "varq", name, ...words]);
  return join(["node", resolve(PACKAGE_ROOT, "dist/properties/tools/cli/main.js"), name, ...words]);
}

export function replayCommand(file: string, target?: string): string {
  return varqCommand("replay", { path: file }, ...targetArguments(target));
}

export function targetArguments(target: string | undefined): (string | FileArgument)[] {
  return target === undefined ? [] : ["--target", { path: target }];
}

/** Relative if the file is under the current directory, and never mistaken for an option. */
function tidy(path: string): string {
  const near = relative(".", path);
  return near.startsWith("..") || near.startsWith("-") || isAbsolute(near) ? resolve(path) : near;
}
