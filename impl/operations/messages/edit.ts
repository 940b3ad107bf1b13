import { QueueError } from "../../errors.js";
import { checkOptions, toIds, toPath } from "../../queue/arguments.js";
import { toSettings } from "../../queue/settings.js";
import { allBut, setOf, union } from "../../store/offline/index.js";
import type { QueueOptions } from "../../types.js";
import { amend } from "./amend.js";

const MOST_NAMED_IDS = 20;

export type EditOptions = Pick<QueueOptions, "disk">;

/** Removes messages in any state from a queue that is not in use, all or none. Gives how many. */
export async function dropMessages(
  directory: string,
  ids: number | readonly number[],
  options: EditOptions = {},
): Promise<number> {
  checkOptions(options, ["disk"]);
  const wanted = [...new Set(toIds(ids))];
  return amend(toSettings(options).disk, toPath(directory), async (queue) => {
    const { gone } = queue.state;
    const missing = new Set(wanted);
    await queue.eachStoredId(union([gone, allBut(setOf(wanted))]), (id) => missing.delete(id));
    requireNone([...missing], "message");
    if (wanted.length > 0) await queue.commit({ gone: union([gone, setOf(wanted)]) });
    return wanted.length;
  });
}

/** As `queue.revive`, for a queue that is not in use. */
export async function reviveMessages(
  directory: string,
  ids?: number | readonly number[],
  options: EditOptions = {},
): Promise<number> {
  checkOptions(options, ["disk"]);
  const given = ids === undefined ? undefined : [...new Set(toIds(ids))];
  return amend(toSettings(options).disk, toPath(directory), async (queue) => {
    const marks = new Map(queue.state.marks);
    const isDead = (id: number): boolean => marks.get(id)?.reason !== undefined;
    const wanted = given ?? [...marks.keys()].filter(isDead);
    requireNone(
      wanted.filter((id) => !isDead(id)),
      "dead message",
    );
    for (const id of wanted) marks.set(id, { id, attempts: 0, dueAt: 0, reason: undefined });
    if (wanted.length > 0) await queue.commit({ marks });
    return wanted.length;
  });
}

function requireNone(missing: readonly number[], what: string): void {
  if (missing.length === 0) return;
  const more = missing.length > MOST_NAMED_IDS ? ` or ${missing.length - MOST_NAMED_IDS} more of the ids` : "";
  const named = `${missing.slice(0, MOST_NAMED_IDS).join(", ")}${more}`;
  throw new QueueError("UNKNOWN_DELIVERY", `The queue has no ${what} with id ${named}. Nothing was changed.`);
}
