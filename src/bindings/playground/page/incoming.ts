// Gets files and folders from the user's computer.

import { element } from "./dom.ts";
import { counted } from "./wording.ts";

/** The path of a file in a folder starts with the name of that folder. */
export interface IncomingFile {
  path: string;
  file: File;
}

const MAX_FILES = 10_000;

/** macOS may spell `é` as two characters, while a keyboard types one. */
function add(found: IncomingFile[], path: string, file: File): void {
  if (found.length === MAX_FILES) throw new Error(`These are more than ${counted(MAX_FILES, "file")}. Choose a smaller folder.`);
  found.push({ path: path.normalize("NFC"), file });
}

async function addFolder(found: IncomingFile[], folder: FileSystemDirectoryEntry): Promise<void> {
  const reader = folder.createReader();
  for (;;) {
    // Each call gives only some of the entries.
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return;
    for (const entry of entries) {
      if (entry.isDirectory) await addFolder(found, entry as FileSystemDirectoryEntry);
      else add(found, entry.fullPath.slice(1), await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)));
    }
  }
}

/** Only Chromium has handles. On `file://` it cannot read a folder in the other way. */
type ItemWithHandle = DataTransferItem & { getAsFileSystemHandle?: () => Promise<FileSystemHandle | null> };

async function addFolderByHandle(found: IncomingFile[], folder: FileSystemDirectoryHandle, path: string): Promise<void> {
  for await (const child of folder.values()) {
    const childPath = `${path}/${child.name}`;
    if (child.kind === "directory") await addFolderByHandle(found, child, childPath);
    else add(found, childPath, await child.getFile());
  }
}

/** Call it before the first `await` in the handler of `drop`. After that, the browser has emptied `transfer`. */
export async function droppedFiles(transfer: DataTransfer): Promise<IncomingFile[]> {
  const items = [...transfer.items].map((item: ItemWithHandle) => {
    const entry = item.webkitGetAsEntry();
    return { entry, handle: entry?.isDirectory ? item.getAsFileSystemHandle?.() : undefined, file: item.getAsFile() };
  });
  const found: IncomingFile[] = [];
  for (const { entry, handle, file } of items) {
    const folder = await handle;
    if (folder) await addFolderByHandle(found, folder as FileSystemDirectoryHandle, folder.name);
    else if (entry?.isDirectory) await addFolder(found, entry as FileSystemDirectoryEntry);
    else if (file) add(found, file.name, file);
  }
  return found;
}

/** Opens the browser's own dialog. There are no files if the user cancels it. */
export async function chooseFiles(kind: "files" | "folder"): Promise<IncomingFile[]> {
  const input = element("input", { type: "file", multiple: true, webkitdirectory: kind === "folder", hidden: true });
  // Safari forgets an input that is not in the page.
  document.body.append(input);
  await new Promise((resolve) => {
    for (const event of ["change", "cancel"]) input.addEventListener(event, resolve);
    input.click();
  });
  input.remove();
  const found: IncomingFile[] = [];
  for (const file of input.files ?? []) add(found, file.webkitRelativePath || file.name, file);
  return found;
}

export function hasFiles({ dataTransfer }: DragEvent): boolean {
  return dataTransfer?.types.includes("Files") ?? false;
}
