import { QueueError } from "../errors.js";
import type { Disk } from "../files/disk.js";
import { realDisk } from "../files/real-disk.js";
import type { QueueOptions } from "../types.js";
import { checkCallback, checkCount, checkFlag, checkOptions } from "./arguments.js";

export interface Sizes {
  readonly memoryLimit: number;
  readonly diskLimit: number;
  readonly maxMessageBytes: number;
  readonly readAheadBytes: number;
  readonly pageEntries: number;
  readonly segmentBytes: number;
}

export interface Settings extends Sizes {
  readonly create: boolean;
  readonly disk: Disk;
  readonly onError: QueueOptions["onError"];
}

export const DEFAULTS: Sizes = {
  memoryLimit: 64 * 2 ** 20,
  diskLimit: Number.POSITIVE_INFINITY,
  maxMessageBytes: 128 * 2 ** 20,
  readAheadBytes: 4 * 2 ** 20,
  pageEntries: 2048,
  segmentBytes: 16 * 2 ** 20,
};

export function toSettings(options: QueueOptions = {}): Settings {
  checkOptions(options, [...Object.keys(DEFAULTS), "create", "disk", "onError"]);
  const size = (name: keyof Sizes, least: number, most?: number): number =>
    checkCount(name, options[name] === undefined ? DEFAULTS[name] : options[name], least, most);
  const segmentBytes = size("segmentBytes", 2 ** 10, 2 ** 30);
  const diskLimit = size("diskLimit", 0);
  if (diskLimit < 4 * segmentBytes) {
    const advice = `Raise it to ${4 * segmentBytes}, or lower segmentBytes.`;
    throw new QueueError("BAD_ARGUMENT", `diskLimit must be at least 4 segments, but is ${diskLimit}. ${advice}`);
  }
  const { create = true, disk = realDisk, onError } = options;
  checkCallback("disk.open", disk?.open);
  if (onError !== undefined) checkCallback("onError", onError);
  return {
    memoryLimit: size("memoryLimit", 0),
    diskLimit,
    maxMessageBytes: size("maxMessageBytes", 0, 2 ** 30),
    readAheadBytes: size("readAheadBytes", 0),
    pageEntries: size("pageEntries", 1, 2 ** 20),
    segmentBytes,
    create: checkFlag("create", create),
    disk,
    onError,
  };
}
