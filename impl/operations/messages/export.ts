import { asQueueError } from "../../errors.js";
import { NO_HEADERS } from "../../format/envelope.js";
import { checkCount, checkOptions, toPath } from "../../queue/arguments.js";
import { Clock } from "../../queue/clock.js";
import { toSource } from "../../queue/options.js";
import { toSettings } from "../../queue/settings.js";
import { queueNames, Scan } from "../../store/offline/index.js";
import type { BrowseOptions, QueueOptions, StoredMessage } from "../../types.js";
import { isText, printableJson } from "./printable.js";
import { SourceSelection } from "./selection.js";

// A longer body is written as base64, in pieces, since as one string it might be more than a string can hold.
const PIECE_BYTES = 12 * 2 ** 20;

export interface PeekOptions extends BrowseOptions, Pick<QueueOptions, "disk"> {
  /** The most messages to give. Default: all. */
  readonly limit?: number | undefined;
}

/**
 * The persistent messages in one state, by id, read from the files without the lock. Unacked ones count as ready.
 * If damage hides any, it gives the others and then throws `CORRUPT`. Damage to the journal hides them all.
 * Its memory use grows only with the number of dead and retried messages.
 */
export async function* peekQueue(directory: string, options?: PeekOptions): AsyncIterableIterator<StoredMessage> {
  for await (const batch of batchesOf(directory, options)) yield* batch;
}

/** What `peekQueue` gives, as pieces of JSON Lines that `importQueue` reads. */
export async function* exportQueue(directory: string, options?: PeekOptions): AsyncIterableIterator<string> {
  for await (const batch of batchesOf(directory, options)) {
    let text = "";
    for (const message of batch) {
      const { body } = message;
      text += fieldsOf(message);
      if (body.length > PIECE_BYTES) {
        yield printableJson(`${text},"bodyBase64":"`);
        for (let at = 0; at < body.length; at += PIECE_BYTES) yield body.toString("base64", at, at + PIECE_BYTES);
        text = '"}\n';
      } else if (isText(body)) text += `,"body":${JSON.stringify(body.toString())}}\n`;
      else text += `,"bodyBase64":"${body.toString("base64")}"}\n`;
    }
    yield printableJson(text);
  }
}

async function* batchesOf(directory: string, options: PeekOptions = {}): AsyncGenerator<StoredMessage[]> {
  const path = toPath(directory);
  checkOptions(options, ["from", "limit", "disk"]);
  const { from, limit = Infinity } = options;
  const { disk } = toSettings({ disk: options.disk });
  const source = toSource({ from });
  const nowMs = new Clock(disk).wallMs();
  const scan = new Scan(disk, path, (state) => new SourceSelection(state, source, nowMs));
  let left = checkCount("limit", limit, 1);
  try {
    await queueNames(disk, path);
    for await (const batch of scan.batches()) {
      yield batch.length > left ? batch.slice(0, left) : batch;
      left -= batch.length;
      if (left <= 0) break;
    }
  } catch (error) {
    throw asQueueError(error);
  }
  scan.requireNoDamage();
}

/** The start of a message's line: every field but the body. */
function fieldsOf({ id, publishedAt, attempts, dueAt, expiresAt, reason, headers }: StoredMessage): string {
  let text = `{"id":${id},"publishedAt":${publishedAt},"attempts":${attempts}`;
  if (dueAt !== undefined) text += `,"dueAt":${dueAt}`;
  if (expiresAt !== undefined) text += `,"expiresAt":${expiresAt}`;
  if (reason !== undefined) text += `,"reason":${JSON.stringify(reason)}`;
  return headers === NO_HEADERS ? text : `${text},"headers":${JSON.stringify(headers)}`;
}
