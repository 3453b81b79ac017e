import type { App, Sheet } from "./app.ts";
import { button, element } from "./dom.ts";

/** An item of a `.menu` that stands for a sheet. */
export function sheetButton(sheet: Sheet, description: string, onChoose: () => void): HTMLElement {
  const item = button(element("b", {}, sheet.title), onChoose, { class: "menu-item", "data-sheet": sheet.id });
  item.append(element("span", { class: "soft description" }, description));
  return item;
}

export function markOpenSheet(app: App, container: HTMLElement): void {
  for (const item of container.querySelectorAll<HTMLElement>("[data-sheet]")) {
    item.ariaCurrent = item.dataset.sheet === app.sheet.id ? "true" : null;
  }
}
