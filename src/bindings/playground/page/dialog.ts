import { button, type Child, element } from "./dom.ts";

/** Shows a window above the page. When it is closed, the browser gives the focus back. */
export function showDialog(title: string, ...content: Child[]): HTMLDialogElement {
  const heading = element("h2", { id: "dialog-title" }, title);
  const dialog: HTMLDialogElement = element(
    "dialog",
    { "aria-labelledby": heading.id, closedby: "any" },
    element("div", { class: "bar" }, heading, button("Close", () => dialog.close())),
    element("div", { class: "dialog-content", tabindex: 0 }, ...content),
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
