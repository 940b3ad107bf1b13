// The URL's hash says which trace and step are shown, so that a link, Back and a reload all lead to the same place.
import { type Child, element } from "./dom.js";
import { number } from "./format.js";

/** Both from 1. */
export interface Address {
  readonly trace?: number | undefined;
  readonly step?: number | undefined;
}

let linkedTrace = 1;

/** Links made from now on lead to steps of this trace. */
export function linkTo(trace: number): void {
  linkedTrace = trace;
}

export function hashOf(step: number | undefined, trace: number = linkedTrace): string {
  return `#trace=${trace}${step === undefined ? "" : `&step=${step}`}`;
}

export function readAddress(): Address {
  const fields = new URLSearchParams(location.hash.slice(1));
  const whole = (name: string): number | undefined => Number.parseInt(fields.get(name) ?? "", 10) || undefined;
  return { trace: whole("trace"), step: whole("step") };
}

export function stepLink(step: number, ...label: readonly Child[]): HTMLElement {
  const link = element("a", "", ...(label.length > 0 ? label : [`step ${number(step)}`]));
  link.setAttribute("href", hashOf(step));
  return link;
}
