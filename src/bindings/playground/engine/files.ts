// The files of the page. Workers have only copies, so nothing is lost when one is stopped.

import { EngineError, HELP_USE_COMMAND } from "./error.ts";
import type { FileEntry, Reply, Script } from "./protocol.ts";

/** For the user's files and stored files together. Each worker has a copy of them in its memory. */
const MAX_MEGABYTES = 200;
const MAX_FILES = 5000;

/** It never changes, so a worker's copy is current if it was made from the same object. */
export interface PageFile {
  readonly content: Blob;
  readonly origin: FileEntry["origin"];
  /** The time in the worker at which a script wrote it, or 0. */
  readonly modified: number;
  readonly isHidden: boolean;
}

export type FileMap = ReadonlyMap<string, PageFile>;

export class Files {
  /** See `Changes.state`. */
  state: Record<string, string> = {};
  readonly listeners: (() => void)[] = [];
  readonly #examples: FileMap;
  #own = new Map<string, PageFile>();
  readonly #given = new WeakMap<object, FileMap>();

  constructor(examples: Record<string, string>) {
    this.#examples = toFileMap(examples, "example");
  }

  /** All files as a script sees them. */
  all(given?: Script["given"]): FileMap {
    const files = overlay(this.#examples, this.#own);
    if (!given) return files;
    const upper = this.#given.get(given) ?? toFileMap(given, "example");
    this.#given.set(given, upper);
    return overlay(files, upper);
  }

  async put(path: string, content: Blob): Promise<void> {
    this.#checkNew(path, content);
    // A dropped file cannot be read after it has changed on the disk, so its bytes are copied.
    const bytes = await content.arrayBuffer().catch(() => {
      throw new EngineError("refused", `cannot read "${path}"`, "add the file again");
    });
    this.#checkNew(path, content);
    this.#own.set(path, { content: new Blob([bytes]), origin: "user", modified: 0, isHidden: false });
    this.#announce();
  }

  remove(path: string): void {
    for (const other of this.#own.keys()) {
      if (other === path || other.startsWith(`${path}/`)) this.#own.delete(other);
    }
    this.#announce();
  }

  /** Takes over what a request did to a worker's copy, and changes `copy` likewise. Gives the files that it wrote. */
  takeChanges({ changes, files }: Reply, copy: Map<string, PageFile>): FileEntry[] {
    if (!changes || changes.written.length + changes.removed.length === 0) return [];
    const own = new Map(this.#own);
    // A file that the script has not seen must not be lost. It came during the run, or a given file hid it.
    const isUnseen = (path: string) => own.has(path) && own.get(path) !== copy.get(path);
    for (const path of changes.removed) {
      if (!isUnseen(path)) own.delete(path);
      copy.delete(path);
    }
    const written = new Map<string, PageFile>();
    changes.written.forEach(({ path, modified, isHidden }, index) => {
      const file: PageFile = { content: new Blob([files[index]]), origin: "stored", modified, isHidden };
      if (!isUnseen(path)) written.set(path, file);
      copy.set(path, file);
    });
    const result = overlay(written, new Map([...own].filter(([path]) => !written.has(path))));
    const help = `nothing was stored; remove some files, store less, or ${HELP_USE_COMMAND}`;
    checkLimits([...result.values()].map((file) => file.content), "tooLarge", "the script stores too much", help);
    this.#own = result;
    this.state = changes.state;
    this.#announce();
    return toEntries(written);
  }

  #checkNew(path: string, content: Blob): void {
    const problem = `cannot add "${path}"`;
    if (path.split("/").some((name) => ["", ".", ".."].includes(name)) || /[\p{Cc}\p{Cs}]/u.test(path)) {
      throw new EngineError("refused", `${problem}: this is not a path of a file`, "write it like `data/sales.csv`");
    }
    const contents = [content];
    for (const [other, file] of this.#own) {
      if (isBelow(other, path) || isBelow(path, other)) {
        const message = `${problem}: a file and a folder cannot have the same name`;
        throw new EngineError("refused", message, `remove "${other}" first, or choose another name`);
      }
      if (other !== path) contents.push(file.content);
    }
    checkLimits(contents, "refused", problem, `remove some files, or ${HELP_USE_COMMAND}`);
  }

  #announce(): void {
    for (const listener of this.listeners) queueMicrotask(listener);
  }
}

/** The files that are not hidden, sorted by path. */
export function toEntries(files: FileMap): FileEntry[] {
  return [...files]
    .filter(([, file]) => !file.isHidden)
    .map(([path, { content, origin }]) => ({ path, size: content.size, origin }))
    .toSorted((left, right) => (left.path < right.path ? -1 : 1));
}

function checkLimits(contents: Blob[], kind: EngineError["kind"], problem: string, help: string): void {
  const bytes = contents.reduce((sum, content) => sum + content.size, 0);
  if (bytes > MAX_MEGABYTES * 1e6 || contents.length > MAX_FILES) {
    const limit = contents.length > MAX_FILES ? `${MAX_FILES} files` : `${MAX_MEGABYTES} MB of files`;
    throw new EngineError(kind, `${problem}: the playground holds at most ${limit}`, help);
  }
}

function toFileMap(contents: Record<string, Blob | string>, origin: PageFile["origin"]): FileMap {
  const toFile = (content: Blob | string) => ({ content: new Blob([content]), origin, modified: 0, isHidden: false });
  return new Map(Object.entries(contents).map(([path, content]) => [path, toFile(content)]));
}

/** The files of both. An upper file or folder hides a lower file of the same name, and an upper file hides a folder. */
function overlay(lower: FileMap, upper: FileMap): Map<string, PageFile> {
  const upperFolders = new Set([...upper.keys()].flatMap(foldersAbove));
  const isVisible = (path: string) => !upperFolders.has(path) && !foldersAbove(path).some((folder) => upper.has(folder));
  return new Map([...[...lower].filter(([path]) => isVisible(path)), ...upper]);
}

function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}

function isBelow(path: string, folder: string): boolean {
  return path[folder.length] === "/" && path.startsWith(folder);
}
