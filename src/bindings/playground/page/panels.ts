// Opens and closes the panels at the side. At most one is open.

import { find } from "./dom.ts";
import { load, save } from "./storage.ts";

const openers = [...document.querySelectorAll<HTMLElement>("nav [aria-controls]")];

function panelOf(opener: HTMLElement): HTMLElement {
  return find(opener.getAttribute("aria-controls") ?? "");
}

/** On a narrow screen, a panel is above the editor and pushes it down. The style sheet decides that. */
function isNarrow(): boolean {
  return getComputedStyle(find("main")).flexDirection === "column";
}

/** `""` closes the open panel. */
export function showPanel(id: string): void {
  for (const opener of openers) {
    const panel = panelOf(opener);
    panel.hidden = panel.id !== id;
    opener.ariaExpanded = String(!panel.hidden);
  }
  if (id) setEnlarged(false);
  save("panel", id);
}

/** Makes room for the editor, if the open panel is in its way. */
export function leavePanel(): void {
  if (!isNarrow()) return;
  showPanel("");
  find("run").focus();
  scrollTo(0, 0);
}

/** Gives the whole page to the output, or takes it back. */
export function setEnlarged(isEnlarged: boolean): void {
  document.body.classList.toggle("enlarged", isEnlarged);
  find("enlarge").textContent = isEnlarged ? "Show the script" : "Enlarge";
}

export function startPanels(): void {
  for (const opener of openers) {
    const panel = panelOf(opener);
    opener.addEventListener("click", ({ detail: clicks }) => {
      showPanel(panel.offsetParent ? "" : panel.id);
      // Without a mouse, the way to the panel would lead through the rest of the header.
      if (clicks === 0) panel.querySelector<HTMLElement>("button:enabled")?.focus();
    });
  }
  find("enlarge").addEventListener("click", () => setEnlarged(!document.body.classList.contains("enlarged")));
  const remembered = load("panel") ?? "examples";
  showPanel(isNarrow() && remembered !== "course" ? "" : remembered);
}
