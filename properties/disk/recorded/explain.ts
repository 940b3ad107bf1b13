import type { Fate } from "./losses.js";
import { shown } from "./replica.js";

const LISTED = 8;

export const FATES: Record<Fate["outcome"], string> = {
  kept: "kept",
  lost: "lost",
  torn: "kept in part",
  zeros: "length kept, data lost (zeros)",
  garbage: "length kept, data lost (garbage)",
};

/** A line for each call that was not yet durable. If there are many, only the last few that matter are listed. */
export function describeFates(fates: readonly Fate[]): string[] {
  const telling = fates.filter(({ outcome, overtakes }) => outcome !== "kept" || overtakes);
  const listed = fates.length > LISTED ? telling.slice(-LISTED) : fates;
  const rest = `not shown: ${telling.length - listed.length} lost or harmed, ${fates.length - telling.length} kept`;
  return [...listed.map(({ outcome, text }) => `${FATES[outcome]}: ${text}`), ...(listed === fates ? [] : [rest])];
}

/**
 * A guess from what was lost. `confirmed` is the last publish or ack that returned before the crash, with the time of
 * the replica then.
 */
export function likelyCause(
  fates: readonly Fate[],
  confirmed: { readonly call: string; readonly time: number } | undefined,
): string | undefined {
  const all = fates.filter(({ outcome }) => outcome !== "kept");
  // A deletion is always lost if an earlier change to its file is, so in that case it is not the cause.
  const harmed = all.filter(
    ({ kind, inode }, at) => kind !== "remove" || all.findIndex((one) => one.inode === inode) === at,
  );
  const owed = harmed.filter(({ time }) => time <= (confirmed?.time ?? -1));
  const failed = owed.find(({ missedBy }) => missedBy === "a failed sync");
  if (failed) {
    return `a sync of ${shown(failed.path)} failed, which drops the data that it was to write, yet the queue went on to confirm what depends on that data`;
  }
  const culprit = owed.findLast(({ missedBy }) => missedBy !== undefined) ?? owed.at(-1);
  if (culprit) return `${neglect(culprit)} before the ${confirmed?.call} was confirmed`;
  const [first] = harmed;
  if (first === undefined) return undefined;
  const later = fates.filter(({ outcome, time, kind }) => outcome === "kept" && time > first.time && kind !== "create");
  const overtaker = later.find(({ overtakes }) => overtakes) ?? later[0];
  if (overtaker) return `${neglect(first)} before the ${overtaker.text}, which reached the disk first`;
  const next = fates.find(({ time, path }) => time > first.time && path !== first.path);
  if (next && first.kind === "write") return `${neglect(first)} before the queue went on to ${shown(next.path)}`;
  return `recovery does not cope with an unfinished ${first.text}`;
}

function neglect({ kind, path, missedBy }: Fate): string {
  const name = shown(path);
  if (kind === "write" && missedBy) return `${name} was written after its sync had begun, and was not synced again`;
  if (kind === "write" || kind === "resize") {
    return `${name} was ${kind === "write" ? "written" : "truncated"}, but was not synced`;
  }
  const verb = { create: "created", rename: "renamed", remove: "deleted" }[kind];
  if (missedBy === "an earlier sync") {
    return `${name} was ${verb} after the sync of its directory had begun, and that was not synced again`;
  }
  if (missedBy) return `${name} was ${verb}, but the sync of its directory failed, and none succeeded`;
  return `${name} was ${verb}, but its directory was not synced`;
}
