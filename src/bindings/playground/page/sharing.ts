// Makes links that carry a script, and opens them.

import type { App } from "./app.ts";
import { showDialog } from "./dialog.ts";
import { button, element } from "./dom.ts";
import { fragmentFor, hasScript, scriptIn } from "./link.ts";
import { leavePanel } from "./panels.ts";
import { addSheet } from "./sheets.ts";
import { showNotice } from "./status.ts";
import { messageOf } from "./wording.ts";

function pageAddress(): string {
  return location.href.split("#", 1)[0];
}

/** The script becomes a new one of the user's. It does not run, because it could replace what they have stored. */
export async function openLink(app: App, address: string): Promise<void> {
  try {
    if (!hasScript(address)) throw new Error("This is not a link to a script. Such a link has #script= in it.");
    app.open(addSheet("Shared script", await scriptIn(address)));
    showNotice("link", "note", "This script came from a link. Read it, then press Run. Your other scripts are under Scripts.");
  } catch (error) {
    showNotice("link", "error", messageOf(error));
  }
  leavePanel();
}

/** Opens the script in the page's own address, and takes it out of there. So a reload keeps the user's changes. */
export async function openOwnAddress(app: App): Promise<void> {
  const address = location.href;
  history.replaceState(null, "", pageAddress());
  await openLink(app, address);
}

function whoCanOpen(): string {
  const isLocal = !location.protocol.startsWith("http") || ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  if (!isLocal) return "Everyone who can open this page can open the link.";
  return (
    "This page is on your computer, so a click on the link works only here, and the link shows where the page is. " +
    "Other people can open their own copy of the playground, and paste the link under Scripts."
  );
}

export async function share(script: string): Promise<void> {
  const title = "Share this script";
  let link: string;
  try {
    link = pageAddress() + (await fragmentFor(script));
  } catch (error) {
    showDialog(title, element("p", { class: "notice error" }, messageOf(error)));
    return;
  }
  const box = element("input", { value: link, readonly: true, "aria-label": "Link" });
  const outcome = element("p", { class: "soft", role: "status" });
  const copy = async () => {
    box.select();
    try {
      await navigator.clipboard.writeText(link);
      outcome.textContent = "The link is copied.";
    } catch {
      outcome.textContent = "The browser does not let the page copy. The link is selected, so you can copy it yourself.";
    }
  };
  showDialog(
    title,
    element("div", { class: "field" }, box, button("Copy", copy, { class: "button primary", autofocus: true })),
    outcome,
    element("p", {}, whoCanOpen()),
    element("p", {}, "The link holds the text of the script. It does not hold your files, or the values of parameters."),
  );
}
