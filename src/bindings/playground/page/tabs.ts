import { find } from "./dom.ts";

/** A list of tabs that works as the ARIA pattern says: one stop for Tab, and the arrow keys choose. */
export class Tabs {
  /** The id of the panel that is shown. */
  selected = "";
  readonly #tabs: HTMLElement[];

  constructor(list: HTMLElement, onSelect: () => void) {
    this.#tabs = [...list.querySelectorAll<HTMLElement>("[role=tab]")];
    const choose = (tab: HTMLElement) => {
      this.#select(tab);
      tab.focus();
      onSelect();
    };
    this.#tabs.forEach((tab, index) => {
      tab.addEventListener("click", () => choose(tab));
      tab.addEventListener("keydown", (event) => {
        const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
        const next = target === undefined ? undefined : this.#tabs.at(target % this.#tabs.length);
        if (!next) return;
        event.preventDefault();
        choose(next);
      });
    });
    this.#select(this.#tabs[0]);
  }

  /** Shows a panel, and tells nobody. */
  show(panel: string): void {
    this.#select(find(`${panel}-tab`));
  }

  #select(chosen: HTMLElement): void {
    for (const tab of this.#tabs) {
      const panel = find(tab.getAttribute("aria-controls") ?? "");
      tab.ariaSelected = String(tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      panel.hidden = tab !== chosen;
      if (tab === chosen) this.selected = panel.id;
    }
  }
}
