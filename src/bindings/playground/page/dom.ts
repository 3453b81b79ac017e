// Makes elements. A string only ever becomes a text node, so data cannot become markup.

export type Child = Node | string | null | undefined | false;

/** `true` sets an attribute without a value. `false` and `undefined` leave it out. */
export type Attributes = Record<string, string | number | boolean | undefined>;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) made.setAttribute(name, value === true ? "" : String(value));
  }
  fill(made, ...children);
  return made;
}

/** Replaces all that is in an element. */
export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child) => typeof child === "string" || child instanceof Node));
}

export function button(label: Child, onClick: () => unknown, attributes: Attributes = {}): HTMLButtonElement {
  const made = element("button", { type: "button", class: "button", ...attributes }, label);
  made.addEventListener("click", onClick);
  return made;
}

/** An element of page.html. */
export function find<Found extends HTMLElement = HTMLElement>(id: string): Found {
  const found = document.querySelector<Found>(`#${id}`);
  if (!found) throw new Error(`the page has no element #${id}`);
  return found;
}

/** Hands a file to the browser, which saves it among the user's downloads. */
export function download(name: string, content: Blob): void {
  // With this type, no browser shows the file as a page or adds an extension to its name.
  const address = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
