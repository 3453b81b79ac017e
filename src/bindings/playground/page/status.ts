// Tells the user what the page does: the status line, and notices above the editor.

import { button, element, fill, find } from "./dom.ts";

/** The status of each piece of work that has not ended. */
const working = new Set<{ status: string }>();

export function announce(message: string): void {
  fill(find("status"), message);
}

export function isBusy(): boolean {
  return working.size > 0;
}

export async function whileBusy<Answer>(status: string, work: () => Promise<Answer>): Promise<Answer> {
  const entry = { status };
  working.add(entry);
  announce(status);
  showState();
  try {
    return await work();
  } finally {
    working.delete(entry);
    if (find("status").textContent === status) announce([...working].at(-1)?.status ?? "");
    showState();
  }
}

function showState(): void {
  document.body.dataset.state = isBusy() ? "busy" : "ready";
  // A button with `disabled` would lose the keyboard's focus.
  find("stop").ariaDisabled = String(!isBusy());
}

/** Shows a message until the user closes it. It replaces an earlier one about the same topic. */
export function showNotice(topic: string, tone: "note" | "warning" | "error", message: string): void {
  closeNotice(topic);
  const close = button("Close", () => {
    closeNotice(topic);
    find("run").focus();
  }, { class: "button quiet small" });
  find("notices").append(element("div", { id: `notice-${topic}`, class: `notice ${tone}` }, element("span", {}, message), close));
}

export function closeNotice(topic: string): void {
  document.getElementById(`notice-${topic}`)?.remove();
}
