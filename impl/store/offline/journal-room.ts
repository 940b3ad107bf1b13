/**
 * A queue opens on a full disk only if its journal and its reserve can each hold the state. An import checks that by
 * rewriting the old state first. A repair cannot, because the old journal may be damaged, short or missing, and must
 * stay as it is until the commit. So it lengthens the reserve, and writes a spare file to stand in for the old journal.
 * If a crash leaves the spare, the next open deletes it, and so gets the same space.
 */
import { codeOf, ignore } from "../../errors.js";
import type { Directory } from "../../files/directory.js";
import type { DiskFile } from "../../files/disk.js";
import { withFile, writeFully, zeros } from "../../files/transfer.js";
import { type FileName, RESERVE_NAME } from "../../format/names.js";

// Enough for an open and the first acks.
const HEADROOM_BYTES = 512;

export class JournalRoom {
  private standIn: FileName | undefined;
  private bytes = 0;
  /** The reserve's length before it was touched. */
  private reserveHad: number | "no file" | undefined;

  constructor(
    private readonly directory: Directory,
    private readonly journals: readonly FileName[],
  ) {}

  /** Takes the room, or throws. Gives the file that is to become the reserve at the commit. */
  async take(stateBytes: number): Promise<FileName> {
    const { directory, journals } = this;
    this.bytes = stateBytes + HEADROOM_BYTES;
    this.standIn = directory.newName("spare");
    await this.lengthen(this.standIn, "create");
    // An unfinished checkpoint left the reserve under a journal's name. It is free once the newer name is durable.
    for (const older of journals.slice(0, -1)) {
      await directory.sync();
      await directory.rename(older, RESERVE_NAME);
    }
    this.reserveHad = await this.reserveBytes().catch((error) => {
      if (codeOf(error) !== "ENOENT") throw error;
      return "no file" as const;
    });
    await this.lengthen(RESERVE_NAME, this.reserveHad === "no file" ? "create" : "update");
    return journals.at(-1) ?? this.standIn;
  }

  /** After the commit: the stand-in replaces a reserve that is too short, and is otherwise deleted. */
  async settle(): Promise<void> {
    const { directory, standIn } = this;
    // If there was no journal, the stand-in has become the reserve already.
    if (standIn === undefined || this.journals.length === 0) return;
    if ((await this.reserveBytes()) < this.bytes) await directory.rename(standIn, RESERVE_NAME);
    else await directory.remove(standIn);
  }

  /** After a failure that committed nothing. */
  async giveBack(): Promise<void> {
    const { directory, standIn, reserveHad } = this;
    if (standIn !== undefined) await directory.remove(standIn).catch(ignore);
    if (reserveHad === "no file") await directory.disk.remove(directory.pathOf(RESERVE_NAME)).catch(ignore);
    else if (reserveHad !== undefined) await this.useReserve((file) => file.truncate(reserveHad)).catch(ignore);
  }

  private lengthen(name: FileName | string, mode: "create" | "update"): Promise<void> {
    return withFile(this.directory.open(name, { mode }), async (file) => {
      // From the start, since after a crash a file may have a length but no allocated space.
      await writeFully(file, zeros(this.bytes), 0);
      await file.sync();
    });
  }

  private reserveBytes(): Promise<number> {
    return this.useReserve((file) => file.size());
  }

  private useReserve<T>(action: (file: DiskFile) => Promise<T>): Promise<T> {
    return withFile(this.directory.open(RESERVE_NAME, { mode: "update" }), action);
  }
}
