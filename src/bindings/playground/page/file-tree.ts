// Shows files as a tree of folders.

import type { FileEntry } from "../engine/protocol.ts";
import { button, type Child, element } from "./dom.ts";
import { drawInSteps } from "./long-list.ts";
import { baseName, byteSize, counted, escapeControls } from "./wording.ts";

const ENTRIES_IN_STEP = 50;

/** A file, or a folder with all the files below it. */
export interface TreeEntry {
  path: string;
  isFolder: boolean;
  files: FileEntry[];
}

export interface TreeOwner {
  preview(path: string): void;
  /** The buttons for an entry, each as its label and its effect. */
  actions(entry: TreeEntry): [string, () => unknown][];
}

/** The entries directly in a folder. `prefix` is its path with a `/` at the end, or empty. */
function entriesIn(prefix: string, files: FileEntry[]): TreeEntry[] {
  const entries = new Map<string, TreeEntry>();
  for (const file of files) {
    const slash = file.path.indexOf("/", prefix.length);
    const path = slash < 0 ? file.path : file.path.slice(0, slash);
    const entry = entries.get(path) ?? { path, isFolder: slash >= 0, files: [] };
    entry.files.push(file);
    entries.set(path, entry);
  }
  return [...entries.values()];
}

function factsOf({ isFolder, files }: TreeEntry): string {
  const size = byteSize(files.reduce((sum, file) => sum + file.size, 0));
  const facts = [isFolder && counted(files.length, "file"), size, files.every(({ origin }) => origin === "stored") && "stored"];
  return facts.filter(Boolean).join(", ");
}

export class FileTree {
  readonly #openFolders = new Set<string>();

  constructor(private readonly owner: TreeOwner) {}

  draw(files: FileEntry[], prefix = ""): HTMLElement {
    const list = element("ul", { class: "tree" });
    const more = drawInSteps(list, entriesIn(prefix, files), ENTRIES_IN_STEP, (entry) => this.#entryView(entry));
    return element("div", {}, list, more);
  }

  #entryView(entry: TreeEntry): HTMLElement {
    const { path, isFolder, files } = entry;
    const shownPath = escapeControls(path);
    const name = button(escapeControls(baseName(path)), () => (isFolder ? toggle() : this.owner.preview(path)), { class: "file-name" });
    const actions = this.owner.actions(entry).map(([label, act]): Child =>
      button(label, act, { class: "button quiet small", "aria-label": `${label} ${shownPath}` }),
    );
    const facts = element("span", { class: "soft" }, factsOf(entry));
    const item = element("li", {}, element("div", { class: "file" }, name, facts, element("span", { class: "file-actions" }, ...actions)));

    const showContent = () => {
      const isOpen = this.#openFolders.has(path);
      name.ariaExpanded = String(isOpen);
      item.children[1]?.remove();
      if (isOpen) item.append(this.draw(files, `${path}/`));
    };
    const toggle = () => {
      if (!this.#openFolders.delete(path)) this.#openFolders.add(path);
      showContent();
    };
    if (isFolder) showContent();
    return item;
  }
}
