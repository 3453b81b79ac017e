// Starts the page.

import { mountCourse } from "../course/panel.ts";
import { openEngine } from "../engine/browser.ts";
import { onAppearanceChanged, startAppearance } from "./appearance.ts";
import { showDialog } from "./dialog.ts";
import { find } from "./dom.ts";
import { mountExamples } from "./examples-panel.ts";
import { FilesPanel } from "./files-panel.ts";
import { hasScript } from "./link.ts";
import { startPanels } from "./panels.ts";
import { mountScripts } from "./scripts-panel.ts";
import { openOwnAddress, share } from "./sharing.ts";
import { lastOpenSheet } from "./sheets.ts";
import { isBusy, showNotice, whileBusy } from "./status.ts";
import { onRefusal } from "./storage.ts";
import { Workspace } from "./workspace.ts";

function warnIfNothingIsKept(): void {
  let hasWarned = false;
  onRefusal(() => {
    if (hasWarned) return;
    hasWarned = true;
    showNotice("storage", "warning", "This browser does not let the page keep your work. Download your script under Scripts before you leave.");
  });
}

function connectControls(workspace: Workspace): void {
  const stop = () => isBusy() && workspace.engine.stop();
  const controls = {
    run: () => workspace.run(),
    stop,
    format: () => workspace.format(),
    reset: () => workspace.reset(),
    share: () => share(workspace.text),
    skip: () => workspace.focusEditor(),
    help: () => showDialog("Help", find<HTMLTemplateElement>("help-text").content.cloneNode(true)),
  };
  for (const [id, act] of Object.entries(controls)) find(id).addEventListener("click", act);
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || document.querySelector("dialog")) return;
    if (event.key === "Escape") stop();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      if (!event.repeat) void workspace.run();
    }
  });
  addEventListener("hashchange", () => hasScript(location.hash) && whileBusy("Opening the link…", () => openOwnAddress(workspace)));
}

void whileBusy("Starting…", async () => {
  const engine = openEngine();
  warnIfNothingIsKept();
  startAppearance();
  startPanels();
  const workspace = new Workspace(engine);
  onAppearanceChanged(() => workspace.editor.measure());
  workspace.open(lastOpenSheet());
  connectControls(workspace);
  const firstWork = hasScript(location.hash) ? openOwnAddress(workspace) : workspace.runIfHarmless();
  mountExamples(workspace, find("examples"));
  mountScripts(workspace, find("scripts"));
  new FilesPanel(workspace).mount(find("files"));
  mountCourse(workspace, find("course"));
  await firstWork;
});
