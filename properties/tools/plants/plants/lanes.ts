import type { Plant } from "../plant.js";

/** Each hand-over, sent to the wrong lane or the wrong end of it. */
export const LANES: readonly Plant[] = [
  {
    name: "lane-publish-to-q4",
    about: "a publish joins q4 whenever delta is empty, and so overtakes q3",
    edits: [["lanes/lanes.ts", "this.q3.runs === 0 ? this.q4", "this.delta.messages === 0 ? this.q4"]],
  },
  {
    name: "lane-publish-to-q1",
    about: "a publish joins q1 whenever the queue holds anything",
    edits: [["lanes/lanes.ts", "this.q3.runs === 0 ? this.q4", "this.messages === 0 ? this.q4"]],
  },
  {
    name: "lane-q4-to-tail-of-q3",
    about: "q4's tail is paged to the tail of q3, not its head",
    edits: [["lanes/lanes.ts", "this.q3.unshift(paged)", "this.q3.push(paged)"]],
  },
  {
    name: "lane-q1-overtakes-delta",
    about: "q1 is paged to q3 even while delta holds messages",
    edits: [["lanes/lanes.ts", "this.delta.messages > 0 ? this.q2 : this.q3", "this.q3"]],
  },
  {
    name: "lane-q1-always-to-q2",
    about: "q1 is paged to q2 even while delta is empty",
    edits: [["lanes/lanes.ts", "this.delta.messages > 0 ? this.q2 : this.q3", "this.q2"]],
  },
  {
    name: "lane-q3-to-tail-of-delta",
    about: "q3's tail rolls to the tail of delta, not its head",
    edits: [["store/indexing/delta.ts", "files.concat(this.files)", "this.files.concat(files)"]],
  },
  {
    name: "lane-q2-to-head-of-delta",
    about: "q2's head rolls to the head of delta, not its tail",
    edits: [
      [
        "lanes/lanes.ts",
        "this.delta.append(this.forget(this.q2.shift()))",
        "this.delta.prepend([this.forget(this.q2.shift())])",
      ],
    ],
  },
  {
    name: "lane-q2-joins-early",
    about: "q2 joins q3 after any page of delta, not only the last",
    edits: [
      [
        "lanes/lanes.ts",
        "this.q3.push(run);\n    if (this.delta.messages === 0) while (this.q2",
        "this.q3.push(run);\n    while (this.q2",
      ],
    ],
  },
  {
    name: "lane-q2-stranded",
    about: "q2 stays where it is when delta empties",
    edits: [
      [
        "lanes/lanes.ts",
        "this.q3.push(run);\n    if (this.delta.messages === 0) while (this.q2",
        "this.q3.push(run);\n    if (false) while (this.q2",
      ],
    ],
  },
  {
    name: "lane-q1-stranded",
    about: "q1 stays where it is when q3 empties",
    edits: [["lanes/lanes.ts", "while (this.q1.runs > 0) this.q4.push(this.q1.shift());", ""]],
  },
  {
    name: "lane-q1-to-q3",
    about: "q1's alphas join q3, not q4, when q3 empties",
    edits: [["lanes/lanes.ts", "this.q4.push(this.q1.shift())", "this.q3.push(this.q1.shift())"]],
  },
  {
    name: "lane-q4-paged-before-q1",
    about: "the oldest alphas are paged out before the newest",
    edits: [["lanes/pager.ts", "if (lanes.q1.runs > 0) lanes.pageOutQ1", "if (lanes.q4.runs === 0) lanes.pageOutQ1"]],
  },
  {
    name: "lane-alphas-before-held",
    about: "unacked bodies stay in RAM while alphas are paged out",
    edits: [
      ["lanes/pager.ts", "while (held.bodies.count > 0 &&", "while (lanes.alphas === 0 && held.bodies.count > 0 &&"],
    ],
  },
  {
    name: "lane-purge-spares-q2",
    about: "a purge forgets q2",
    edits: [["lanes/lanes.ts", "this.q2, this.q1]) while", "this.q1]) while"]],
  },
  {
    name: "lane-page-ahead-goes-stale",
    about: "an index page that was read ahead is kept when older pages roll in front of it",
    edits: [["store/indexing/delta.ts", "this.forgetPage();\n    const files", "const files"]],
  },
  {
    name: "lane-page-ahead-survives-purge",
    about: "an index page that was read ahead outlives a purge",
    edits: [["queue/engine.ts", "this.lanes.purge();\n    this.reader.dropAll();", "this.lanes.purge();"]],
  },
  {
    name: "lane-page-ahead-lands-late",
    about: "a read of an index page is believed though delta changed meanwhile",
    edits: [["store/indexing/delta.ts", " && page === this.page", ""]],
  },
  {
    name: "lane-backlog-moves-unsplit",
    about: "a run whose copy lies in two blocks is pointed at the first",
    edits: [
      [
        "store/reclaiming/move.ts",
        "parts.length > 0 ? parts :",
        "parts[0] ? [run.part(run.id, run.endId, parts[0].block)] :",
      ],
    ],
  },
  {
    name: "lane-backlog-moves-under-calls",
    about: "calls go on while compaction moves the messages in the lanes",
    edits: [
      [
        "queue/backlog-compactor.ts",
        "executor.runAlone(() => engine.compactBacklog(FILES_PER_TURN))",
        "engine.compactBacklog(FILES_PER_TURN)",
      ],
    ],
  },
  {
    name: "lane-backlog-moves-forget-holes",
    about: "index entries that a move writes again lose their holes, so acked ids come back",
    edits: [["store/indexing/delta.ts", "runs.flatMap(move), file.holes)", "runs.flatMap(move))"]],
  },
];
