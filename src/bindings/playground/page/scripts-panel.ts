// The list of the user's own scripts.

import type { App, Sheet } from "./app.ts";
import { button, download, element, fill, find } from "./dom.ts";
import { leavePanel } from "./panels.ts";
import { openLink } from "./sharing.ts";
import { markOpenSheet, sheetButton } from "./sheet-menu.ts";
import { addSheet, draftOf, FIRST_SHEET, ownSheets, removeSheet } from "./sheets.ts";

function firstLine(sheet: Sheet): string {
  return draftOf(sheet).trim().slice(0, 100).split("\n", 1)[0] || "empty";
}

function linkForm(app: App): HTMLElement {
  const box = element("input", { id: "link", autocomplete: "off", placeholder: "Paste a link here" });
  const open = async () => {
    await app.whileBusy("Opening the link…", () => openLink(app, box.value));
    box.value = "";
  };
  box.addEventListener("keydown", ({ key }) => key === "Enter" && open());
  return element("div", { class: "field" }, box, button("Open", open));
}

export function mountScripts(app: App, container: HTMLElement): void {
  const list = element("ul", { class: "menu" });
  const open = (sheet: Sheet) => {
    app.open(sheet);
    leavePanel();
    app.focusEditor();
  };
  const remove = (sheet: Sheet) => {
    if (draftOf(sheet).trim() && !confirm(`Delete "${sheet.title}"? You cannot undo this.`)) return;
    removeSheet(sheet);
    if (app.sheet.id === sheet.id) app.open(FIRST_SHEET);
    draw();
    create.focus();
  };
  const item = (sheet: Sheet) => {
    const attributes = { class: "button quiet small", "aria-label": `Delete ${sheet.title}` };
    const canRemove = sheet.id !== FIRST_SHEET.id;
    return element("li", { class: "with-actions" }, sheetButton(sheet, firstLine(sheet), () => open(sheet)), canRemove && button("Delete", () => remove(sheet), attributes));
  };
  const draw = () => {
    fill(list, ...ownSheets().map(item));
    markOpenSheet(app, list);
  };
  const create = button("New script", () => open(addSheet("New script", "")));
  const save = () => download(`${app.sheet.title.replace(/\.mr$/, "")}.mr`, new Blob([app.text]));

  fill(
    container,
    element("h2", {}, "Your scripts"),
    element("p", { class: "soft" }, "This browser keeps them as you type. Download a script to hand it in, or to keep it safe."),
    element("div", { class: "row actions" }, create, button("Download", save, { "aria-label": "Download the open script", title: "Download the open script" })),
    list,
    element("h3", {}, element("label", { for: "link" }, "Open a shared script")),
    linkForm(app),
  );
  app.onOpen(draw);
  // The list shows the first line of each draft, which typing may have changed.
  find("editor").addEventListener("focusout", () => {
    const description = list.querySelector("[aria-current] .description");
    if (description) description.textContent = firstLine(app.sheet);
  });
  draw();
}
