export { Checker, judge, type Verdict } from "./checker.js";
export type { Call, Event, History, Message, Received } from "./events.js";
