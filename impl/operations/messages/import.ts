/** An import writes files under scratch names, and then commits them all at once by listing them in a new journal. */
import { asQueueError, QueueError } from "../../errors.js";
import { parseNames } from "../../format/names.js";
import { checkOptions, toPath } from "../../queue/arguments.js";
import { Clock } from "../../queue/clock.js";
import { openQueue } from "../../queue/open.js";
import { toSettings } from "../../queue/settings.js";
import type { LockedQueue } from "../../store/offline/index.js";
import type { Finding, QueueOptions } from "../../types.js";
import { amend } from "./amend.js";
import { badLine, type Input, linesOf } from "./lines.js";
import { type ParsedLine, parseLine } from "./parse-line.js";

export interface ImportOptions extends Pick<QueueOptions, "disk"> {
  /** With true, a path that holds no queue gets one. Default false. */
  readonly create?: boolean | undefined;
}

export interface Import {
  /** The number of messages. Their ids run from `firstId` without gaps, in the order of the lines. */
  readonly imported: number;
  readonly firstId: number;
  /** How many of them are not due yet, and how many are past their deadline and will never be delivered. */
  readonly delayed: number;
  readonly expired: number;
  /** A write that a crash had torn, and that was cut off as an open would have. */
  readonly mended: readonly Finding[];
}

/** Publishes JSON Lines to a queue that is not in use: all of them, or none. Ignores a BOM, CRs and blank lines. */
export async function importQueue(directory: string, input: Input, options: ImportOptions = {}): Promise<Import> {
  const path = toPath(directory);
  checkOptions(options, ["create", "disk"]);
  const { create, disk } = toSettings({ ...options, create: options.create ?? false });
  if (create && parseNames(await disk.list(path).catch(() => [])).length === 0) {
    await (await openQueue(path, { disk })).close();
  }
  return amend(disk, path, async (queue) => {
    const writer = new ImportWriter(queue, new Clock(disk).wallMs());
    try {
      await writer.write(input);
      const { firstId, nextId, counts } = writer;
      const mended = nextId > firstId ? await queue.commitAdded(nextId) : [];
      return { imported: nextId - firstId, firstId, delayed: counts.delayed, expired: counts.expired, mended };
    } catch (error) {
      throw await takeBack(queue, asQueueError(error));
    }
  });
}

class ImportWriter {
  readonly counts = { ready: 0, delayed: 0, expired: 0 };
  readonly firstId: number;
  nextId: number;
  private lineNumber = 0;

  constructor(
    private readonly queue: LockedQueue,
    private readonly nowMs: number,
  ) {
    this.firstId = queue.state.nextId;
    this.nextId = this.firstId;
  }

  async write(input: Input): Promise<void> {
    const batches = linesOf(input);
    try {
      await this.queue.add(async (append) => {
        const batch = await batches.next();
        for (const line of batch.done ? [] : batch.value) {
          const parsed = this.parse(line);
          if (parsed === undefined) continue;
          append(this.nextId++, parsed.stored, parsed.stamp);
          this.counts[parsed.state]++;
        }
        return !batch.done;
      });
    } finally {
      await batches.return(undefined);
    }
  }

  private parse(line: string): ParsedLine | undefined {
    this.lineNumber++;
    // This also takes off a BOM, and the CR of a CRLF.
    const text = line.trim();
    try {
      return text === "" ? undefined : parseLine(text, this.nowMs);
    } catch (error) {
      throw error instanceof QueueError ? badLine(this.lineNumber, error.message, error.code) : error;
    }
  }
}

/** Deletes the new files unless the journal may list them. Gives the error to throw. */
async function takeBack(queue: LockedQueue, cause: QueueError): Promise<QueueError> {
  if (!(await queue.takeBackAdded())) {
    const outcome = "All of the messages may have been imported, or none: look before you import them again.";
    return new QueueError(cause.code, `${cause.message} ${outcome}`, { cause });
  }
  const isOfDisk = cause.cause !== undefined && (cause.code === "FULL" || cause.code === "IO");
  return isOfDisk ? new QueueError(cause.code, `${cause.message} Nothing was imported.`, { cause }) : cause;
}
