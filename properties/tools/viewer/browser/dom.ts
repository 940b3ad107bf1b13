export type Child = Node | string | false | undefined;

/** Strings become text nodes, never markup: this is the only way that a trace's text enters the page. */
export function element(tag: string, className: string, ...children: readonly Child[]): HTMLElement {
  const made = document.createElement(tag);
  if (className !== "") made.className = className;
  return fill(made, ...children);
}

export function fill<Parent extends Element>(parent: Parent, ...children: readonly Child[]): Parent {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
  return parent;
}

export function shape(tag: string, attributes: Readonly<Record<string, string | number>>): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

export function byId<Found extends Element = HTMLElement>(id: string): Found {
  return document.querySelector(`#${id}`) as Found;
}

/** Renders the parts of `text` that are in backticks as code. */
export function prose(text: string): Child[] {
  return text.split(/`([^`]*)`/).map((part, at) => (at % 2 === 1 ? element("code", "", part) : part));
}

export function table(heading: readonly string[], rows: readonly HTMLElement[]): HTMLElement {
  const head = element("tr", "", ...heading.map((name) => element("th", "", name)));
  return element("div", "scrolls", element("table", "", head, ...rows));
}
