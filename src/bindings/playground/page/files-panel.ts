// The list of files, and the ways to add some.

import type { FileEntry } from "../engine/protocol.ts";
import { button, element, fill, find } from "./dom.ts";
import { downloadPath, loadStatement, previewFile, textOf } from "./file-actions.ts";
import { FileTree, type TreeEntry } from "./file-tree.ts";
import { chooseFiles, droppedFiles, hasFiles, type IncomingFile } from "./incoming.ts";
import { leavePanel, showPanel } from "./panels.ts";
import { failureView } from "./problems.ts";
import { addSheet, MAX_SCRIPT_BYTES } from "./sheets.ts";
import { announce, whileBusy } from "./status.ts";
import { baseName, counted, escapeControls } from "./wording.ts";
import type { Workspace } from "./workspace.ts";

/** Whether the files are one folder that is an assignment. */
function isAssignment(files: IncomingFile[]): boolean {
  const folder = files.at(0)?.path.split("/", 1)[0];
  return files.every(({ path }) => path.startsWith(`${folder}/`)) && files.some(({ path }) => path === `${folder}/assignment.toml`);
}

function openAssignment(files: IncomingFile[]): void {
  showPanel("course");
  find("course").dispatchEvent(new CustomEvent("assignment", { detail: files }));
}

export class FilesPanel {
  readonly #chooser = button("Add files", () => this.#choose("files"));
  readonly #failure = element("div", { role: "alert" });
  readonly #lists = element("div");
  readonly #tree = new FileTree({ preview: (path) => this.#preview(path), actions: (entry) => this.#actions(entry) });
  readonly #sheetTree = new FileTree({
    preview: (path) => previewFile(path, this.#sheetFile(path)),
    actions: ({ path }) => [["Load", () => this.#insertLoad(path)]],
  });
  #isAdding = false;

  constructor(private readonly workspace: Workspace) {}

  mount(container: HTMLElement): void {
    const { workspace } = this;
    fill(
      container,
      element("h2", {}, "Your files"),
      element("p", { class: "soft" }, "Drop files or folders anywhere on this page. They stay on your computer. A reload empties this list, so download what your scripts store."),
      element("div", { class: "row actions" }, this.#chooser, button("Add a folder", () => this.#choose("folder"))),
      this.#failure,
      this.#lists,
    );
    workspace.engine.onFilesChanged(() => this.#isAdding || this.#draw());
    workspace.onOpen(() => this.#draw());
    this.#acceptDrops();
    this.#draw();
  }

  #draw(): void {
    const all = this.workspace.engine.list();
    const own = all.filter(({ origin }) => origin !== "example");
    const given = Object.keys(this.workspace.sheet.files ?? {}).map((path): FileEntry => ({ path, size: this.#sheetFile(path).size, origin: "example" }));
    fill(
      this.#lists,
      own.length > 0 ? this.#tree.draw(own) : element("p", { class: "drop-zone" }, "No files yet"),
      given.length > 0 && element("h3", {}, "Files that come with this script"),
      given.length > 0 && this.#sheetTree.draw(given),
      element("h3", {}, "Data of the examples"),
      this.#tree.draw(all.filter(({ origin, path }) => origin === "example" && !path.endsWith(".mr")), "examples/"),
    );
  }

  #sheetFile(path: string): Blob {
    return new Blob([this.workspace.sheet.files?.[path] ?? ""]);
  }

  #preview(path: string): void {
    const file = this.workspace.engine.read(path);
    if (file) void previewFile(path, file);
  }

  #actions({ path, isFolder, files }: TreeEntry): [string, () => unknown][] {
    const isScript = !isFolder && path.endsWith(".mr") && files[0].size <= MAX_SCRIPT_BYTES;
    const actions: [string, () => unknown][] = [
      isScript ? ["Open", () => this.#openScript(path)] : ["Load", () => this.#insertLoad(path)],
      ["Download", () => downloadPath(this.workspace.engine, path)],
    ];
    if (files[0].origin !== "example") actions.push(["Remove", () => this.#remove(path)]);
    return actions;
  }

  #insertLoad(path: string): void {
    leavePanel();
    this.workspace.editor.appendStatement(loadStatement(path));
  }

  /** The editor gets a copy, which becomes one of the user's scripts. */
  async #openScript(path: string): Promise<void> {
    const text = await textOf(this.workspace.engine.read(path) ?? new Blob());
    this.workspace.open(addSheet(escapeControls(baseName(path)), text, path));
    leavePanel();
    this.workspace.focusEditor();
  }

  #remove(path: string): void {
    this.workspace.engine.remove(path);
    this.#chooser.focus();
    announce(`Removed ${escapeControls(path)} from the playground.`);
  }

  /** The page is not busy while the browser's dialog is open. */
  async #choose(kind: "files" | "folder"): Promise<void> {
    const chosen = chooseFiles(kind);
    const isCancelled = await chosen.then((files) => files.length === 0, () => false);
    if (!isCancelled) await this.#add(chosen);
  }

  /** It stops at the first file that the engine refuses. */
  #add(incoming: Promise<IncomingFile[]>): Promise<void> {
    const { engine } = this.workspace;
    showPanel("files");
    fill(this.#failure);
    return whileBusy("Adding files…", async () => {
      const before = new Set(engine.list().map(({ path }) => path));
      let [added, replaced] = [0, 0];
      this.#isAdding = true;
      try {
        const files = await incoming;
        if (isAssignment(files)) return openAssignment(files);
        for (const { path, file } of files) {
          await engine.put(path, file);
          added++;
          if (before.has(path)) replaced++;
        }
      } catch (error) {
        fill(this.#failure, failureView(error));
      } finally {
        this.#isAdding = false;
      }
      this.#draw();
      announce(`Added ${counted(added, "file")}${replaced > 0 ? `, and replaced ${replaced} with the same name` : ""}.`);
    });
  }

  #acceptDrops(): void {
    const hint = find("drop-hint");
    const take = (event: DragEvent) => {
      if (!hasFiles(event) || !event.dataTransfer || event.defaultPrevented) return;
      event.preventDefault();
      event.stopPropagation();
      void this.#add(droppedFiles(event.dataTransfer));
    };
    addEventListener("dragover", (event) => {
      if (!hasFiles(event)) return;
      // A panel that takes the drop itself has already said so.
      hint.hidden = event.defaultPrevented;
      event.preventDefault();
    });
    addEventListener("dragleave", ({ relatedTarget }) => (hint.hidden ||= !relatedTarget));
    addEventListener("drop", () => (hint.hidden = true), { capture: true });
    addEventListener("drop", take);
    // The editor would paste the content of the file.
    find("editor").addEventListener("drop", take, { capture: true });
  }
}
