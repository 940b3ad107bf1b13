import { QueueError } from "../errors.js";
import type { Mark } from "../format/change.js";
import { deadlineOf, NO_HEADERS, openEnvelope } from "../format/envelope.js";
import { KIND, kindOf, type Stamp } from "../format/stamp.js";
import { copyBodyOf } from "../lanes/held-bodies.js";
import type { Held } from "../store/index.js";
import { type Block, DeltaCursor, HeldReader, type HeldState, RecordCursor, type Run } from "../store/index.js";
import type { BrowseSource, StoredMessage } from "../types.js";
import { stampedAt } from "./delivery.js";
import type { Engine } from "./engine.js";

const STATES: Record<BrowseSource, HeldState> = { ready: "returned", delayed: "delayed", dead: "buried" };
// Each run or held message that is looked at is a step, and so is each message that is shown.
const STEPS_PER_TURN = 256;
// So few are searched directly, which saves a walk over the held messages in other states.
const FEW_MESSAGES = 64;
const BYTES_PER_TURN = 2 ** 20;
const READ_BUDGET_BYTES = 2 * 2 ** 20;

/** Runs `work` between two calls, so that no message moves meanwhile. */
export type InTurn = <T>(work: () => Promise<T>) => Promise<T>;

/** Each message shown was in state `from` at some moment of the browse. Those published after it began are left out. */
export async function* browse(engine: Engine, from: BrowseSource, inTurn: InTurn): AsyncGenerator<StoredMessage> {
  const browser = new Browser(engine, from);
  for (let turn = await inTurn(() => browser.next()); turn !== undefined; turn = await inTurn(() => browser.next())) {
    yield* turn;
  }
  const { damaged: ids } = browser;
  if (ids.length === 0) return;
  const what = `Damage hides ${ids.length} of the messages, from id ${ids[0]} on`;
  throw new QueueError("CORRUPT", `${what}. All the others were shown. Close the queue and run \`varq inspect\`.`, {
    ids,
  });
}

class Browser {
  readonly damaged: number[] = [];
  private nextId = 0;
  private endId: number | undefined;
  private readonly reader = new HeldReader();
  private readonly delta: DeltaCursor;

  constructor(
    private readonly engine: Engine,
    private readonly from: BrowseSource,
  ) {
    this.delta = new DeltaCursor(engine.store.delta);
  }

  /** Gives `undefined` at the end. */
  async next(): Promise<StoredMessage[] | undefined> {
    this.endId ??= this.engine.store.ids.next;
    // Messages that were read for the previous batch may have been withdrawn since.
    this.reader.drop();
    const messages: StoredMessage[] = [];
    let held = this.nextHeld();
    for (let steps = 0, bytes = 0; steps < STEPS_PER_TURN && bytes < BYTES_PER_TURN; steps++) {
      const run = this.from === "ready" ? await this.nextRun() : undefined;
      const runId = run === undefined ? this.endId : Math.max(run.id, this.nextId);
      const id = Math.min(runId, held?.id ?? this.endId);
      if (id >= this.endId) return steps === 0 ? undefined : messages;
      this.nextId = id + 1;
      const shown = id === held?.id ? [await this.showHeld(held)] : await this.showRun(run as Run, id);
      if (id === held?.id) held = this.nextHeld();
      for (const message of shown) {
        if (message === undefined) continue;
        messages.push(message);
        bytes += message.body.length;
        steps++;
      }
    }
    return messages;
  }

  private nextHeld(): Held | undefined {
    const { held, store } = this.engine;
    const { from, nextId } = this;
    const members = { ready: held.returned, delayed: held.delayed, dead: held.buried }[from];
    let found: Held | undefined;
    if (members.size <= FEW_MESSAGES) {
      for (const message of members) if (message.id >= nextId && message.id < (found?.id ?? Infinity)) found = message;
      return found;
    }
    store.liveness.each(from === "ready" ? Math.max(nextId, (held.returned.head() as Held).id) : nextId, (message) => {
      if (message.state === STATES[from]) found = message;
      return found === undefined;
    });
    return found;
  }

  /** The first run of the lanes that ends after `nextId`. */
  private async nextRun(): Promise<Run | undefined> {
    const { q4, q3, q2, q1 } = this.engine.lanes;
    const { nextId } = this;
    const older = q4.runFrom(nextId) ?? q3.runFrom(nextId);
    return (
      older ??
      (await this.delta.runFrom(Math.max(nextId, q3.tail()?.endId ?? 0))) ??
      q2.runFrom(nextId) ??
      q1.runFrom(nextId)
    );
  }

  private async showHeld(message: Held): Promise<StoredMessage | undefined> {
    const { stamp, persistent } = message;
    const isInRam = message.body !== undefined || message.size === 0;
    return this.show(message, stamp, persistent, isInRam ? copyBodyOf(message) : (await this.read(message))?.take());
  }

  private async showRun(run: Run, firstId: number): Promise<(StoredMessage | undefined)[]> {
    const { chunk, stamp, persistent } = run;
    const endId = Math.min(run.endId, this.endId as number);
    const cursor = chunk ? RecordCursor.overAlphas(run, run.count) : await this.read(run);
    this.nextId = endId;
    return Array.from({ length: endId - firstId }, (_, at) => {
      const id = firstId + at;
      const mark = { id, attempts: this.engine.store.marks.attemptsOf(id), dueAt: 0, reason: undefined };
      return this.show(mark, stamp, persistent, cursor?.seek(id) ? cursor.take() : undefined);
    });
  }

  private async read(message: Held | Run): Promise<RecordCursor | undefined> {
    // Compaction may move the message while it is read.
    while (this.reader.find(message) === "unread") await this.reader.read(message.block as Block, READ_BUDGET_BYTES);
    const found = this.reader.find(message);
    return found instanceof RecordCursor ? found : undefined;
  }

  /** Gives `undefined` for a message that is damaged, or ready but expired. */
  private show(mark: Mark, stamp: Stamp, persistent: boolean, stored: Buffer | undefined): StoredMessage | undefined {
    if (stored === undefined) return void this.damaged.push(mark.id);
    const message = toStoredMessage(mark, stamp, persistent, stored, stampedAt(stamp, this.engine));
    const hasExpired = this.from === "ready" && (message.expiresAt ?? Infinity) <= this.engine.clock.wallMs();
    return hasExpired ? undefined : message;
  }
}

/** `stampedAtMs` is used as `publishedAt` if the message has no envelope. */
export function toStoredMessage(
  { id, attempts, dueAt, reason }: Mark,
  stamp: Stamp,
  persistent: boolean,
  stored: Buffer,
  stampedAtMs: number,
): StoredMessage {
  const isPlain = kindOf(stamp) === KIND.plain;
  const content = isPlain ? { body: stored, headers: NO_HEADERS, publishedAt: stampedAtMs } : openEnvelope(stored);
  const expiresAt = isPlain ? Infinity : deadlineOf(stored);
  return {
    id,
    ...content,
    persistent,
    attempts,
    ...(dueAt > 0 && { dueAt }),
    ...(expiresAt < Infinity && { expiresAt }),
    ...(reason !== undefined && { reason }),
  };
}
