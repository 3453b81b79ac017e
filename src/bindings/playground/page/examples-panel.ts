// The list of examples.

import type { Example } from "../engine/protocol.ts";
import type { Sheet } from "./app.ts";
import { element, fill } from "./dom.ts";
import { leavePanel } from "./panels.ts";
import { markOpenSheet, sheetButton } from "./sheet-menu.ts";
import { baseName } from "./wording.ts";
import type { Workspace } from "./workspace.ts";

/** The simplest examples come first. The others follow in the order of the alphabet. */
const FIRST_NAMES = ["wordcount", "grep", "max_temperature", "inverted_index", "top_paths", "joins"];

function nameOf({ path }: Example): string {
  return baseName(path).replace(/\.mr$/, "");
}

/** The first sentence of the comment at the top. */
function descriptionOf({ text }: Example): string {
  const comment = /^(#.*\n)*/.exec(text)?.[0].replace(/\s*^#\s*/gm, " ").trim() ?? "";
  return /^.*?[.?](?=\s|$)/.exec(comment)?.[0] ?? comment;
}

export function mountExamples(workspace: Workspace, container: HTMLElement): void {
  const rank = (example: Example) => [...FIRST_NAMES, nameOf(example)].indexOf(nameOf(example));
  const items = workspace.engine.examples().toSorted((first, second) => rank(first) - rank(second)).map((example) => {
    const sheet: Sheet = { id: `example/${nameOf(example)}`, title: baseName(example.path), start: example.text, path: example.path };
    const choose = () => {
      workspace.open(sheet);
      leavePanel();
      void workspace.runIfHarmless();
    };
    return element("li", {}, sheetButton(sheet, descriptionOf(example), choose));
  });
  fill(
    container,
    element("h2", {}, "Examples"),
    element("p", { class: "soft" }, "You can change each example. Your own script stays under Scripts."),
    element("ul", { class: "menu" }, ...items),
  );
  workspace.onOpen(() => markOpenSheet(workspace, container));
  markOpenSheet(workspace, container);
}
