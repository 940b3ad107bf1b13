import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { UsageError } from "../../common/exit.js";
import { PACKAGE_ROOT } from "../../search/campaign/paste.js";

/** Packages that stay out of the main install, because they are large or need a compiler. */
const PEER_VERSIONS = {
  amqplib: "2.4.4",
  "better-sqlite3": "12.11.1",
  bullmq: "6.9.0",
  "classic-level": "3.0.0",
  "embedded-queue": "0.0.11",
  "file-queue": "0.3.0",
  ioredis: "6.2.0",
  liteque: "0.8.0",
  lmdb: "3.5.9",
  plainjob: "0.0.14",
} as const;

export type Peer = keyof typeof PEER_VERSIONS;

/** What a peer needs beside it, and does not install itself. */
const COMPANIONS: Partial<Record<Peer, string[]>> = {
  bullmq: [`ioredis@${PEER_VERSIONS.ioredis}`],
  liteque: [`better-sqlite3@${PEER_VERSIONS["better-sqlite3"]}`],
};

const CACHE = join(PACKAGE_ROOT, "node_modules", ".cache", "varq-peers");

/** Installs a peer with npm unless it is there already. Gives the module that re-exports it. */
export function installPeer(name: Peer): string {
  const spec = `${name}@${PEER_VERSIONS[name]}`;
  // Native addons are built for one version of Node's binary interface.
  const home = join(CACHE, `${spec}-abi${process.versions.modules}`);
  const entry = join(home, "index.js");
  if (existsSync(entry)) return entry;

  console.error(`Installing ${spec}, once, in ${CACHE}. A native package may compile for a few minutes.`);
  mkdirSync(CACHE, { recursive: true });
  // Renamed into place when whole, so an interrupted or concurrent install is never taken for a finished one.
  const staging = mkdtempSync(`${home}-staging-`);
  try {
    writeFileSync(join(staging, "package.json"), JSON.stringify({ private: true, type: "module" }));
    writeFileSync(join(staging, "index.js"), `export * as peer from "${name}";\n`);
    const flags = ["--prefix", staging, "--no-audit", "--no-fund", "--save-exact"];
    const npm = spawnSync("npm", ["install", ...flags, spec, ...(COMPANIONS[name] ?? [])], { encoding: "utf8" });
    if (npm.status !== 0) throw new UsageError(`npm could not install ${spec}:\n${npm.error?.message ?? npm.stderr}`);
    if (!existsSync(entry)) renameSync(staging, home);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
  return entry;
}

/** A peer's module namespace, installed first if need be. The caller states the part of its type that it uses. */
export async function importPeer<Namespace>(name: Peer): Promise<Namespace> {
  const entry: { peer: Namespace } = await import(pathToFileURL(installPeer(name)).href);
  return entry.peer;
}
