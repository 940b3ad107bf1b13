import { onTestFinished, vi } from "vitest";
import { realClock } from "../../../impl/files/real-clock.js";

let nowMs = 0;

/**
 * Plays the clock by which the real disk judges its pace: each write seems to take `stepMs`, at first no time at all.
 * What earlier tests saw of the disk is forgotten.
 */
export function playClock() {
  const clock = { stepMs: 0, pass: (ms) => (nowMs += ms) };
  clock.pass(1e6);
  const spy = vi.spyOn(realClock, "now").mockImplementation(() => clock.pass(clock.stepMs));
  onTestFinished(() => spy.mockRestore());
  return clock;
}
