// Puts the moments of each step into words.
import type { DiskSeen, Moment, Sight } from "../../drivers/sight.js";
import { counted } from "./browser/format.js";
import { Calls } from "./calls.js";
import type { Names } from "./names.js";
import { afterOperations, crashName } from "./purposes.js";
import type { Frame, Incident } from "./recording.js";
import { describeRecovery } from "./recovery.js";

const SHOWN_OPERATIONS = 10;
const SHOWN_FAULTS = 4;

export class Narrator {
  readonly calls: Calls;
  /** The last few disk operations since a crash, whichever step they were in. */
  private recent: DiskSeen[] = [];

  constructor(private readonly names: Names) {
    this.calls = new Calls(names);
  }

  /** Takes each step in turn. */
  tell(sight: Sight | undefined, step: number): Pick<Frame, "incidents" | "disk" | "warnings"> {
    const timed: { readonly incident: Incident; readonly time: number }[] = [];
    const add = (incident: Incident): void => void timed.push({ incident, time: this.calls.now });
    let [operations, faults] = [0, 0];
    this.calls.beginStep();
    for (const moment of sight?.moments ?? []) {
      if (moment.kind === "start") this.calls.start(moment);
      else if (moment.kind === "end") this.calls.end(moment);
      else if (moment.kind === "crash") add(this.crash(moment));
      else if (moment.kind === "damage") add({ kind: "fault", text: `The file ${moment.text}.` });
      else if (moment.kind === "recovery") {
        for (const text of describeRecovery(moment, this.names, step)) add({ kind: "recovery", text });
      } else {
        const { text, fault, fate } = moment;
        this.recent = [...this.recent.slice(1 - SHOWN_OPERATIONS), { text, fault, fate }];
        operations++;
        if (fault && ++faults <= SHOWN_FAULTS) add({ kind: "fault", text: `The ${text} ${fault}.` });
      }
    }
    const incidents = timed.map(({ incident, time }) => ({ ...incident, callsBefore: this.calls.begunBy(time) }));
    if (faults > SHOWN_FAULTS) {
      const text = `${counted(faults - SHOWN_FAULTS, "more disk operation")} went wrong.`;
      const last = incidents.findLastIndex(({ kind }) => kind === "fault");
      incidents.splice(last + 1, 0, { kind: "fault", text, callsBefore: incidents[last]?.callsBefore ?? 0 });
    }
    const warnings = (sight?.armed ?? []).map(
      ({ by, left }) => `${crashName(by)} will strike ${afterOperations(left)}.`,
    );
    if (sight?.isDiskFull)
      warnings.push("The disk is full or nearly full. It gains room only as the queue frees some.");
    return { incidents, disk: operations === 0 ? [] : this.recent.slice(-operations), warnings };
  }

  private crash({ kind, when, ...crash }: Extract<Moment, { kind: "crash" }>): Incident {
    const { pending } = this.calls;
    const what = crash.by === "kill" ? "The process is killed" : "Power is lost";
    const text = `${what}${when ? ` ${when}` : ""}. ${pending ? `In flight: ${pending}.` : "No call is in flight."}`;
    const before = this.recent;
    this.recent = [];
    this.calls.cutOff();
    return { kind, text, crash: { ...crash, before } };
  }
}
