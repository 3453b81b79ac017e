// Keeps the user's scripts, and the drafts of all sheets. Each change starts from the storage, which other tabs share.

import type { Sheet } from "./app.ts";
import { load, removeAll, save } from "./storage.ts";

/** The longest script that comes from a link or a file. */
export const MAX_SCRIPT_BYTES = 1 << 20;
const OWN_PREFIX = "script/";
const MAX_REMEMBERED_FILES_LENGTH = 200_000;

export const FIRST_SHEET: Sheet = {
  id: `${OWN_PREFIX}first`,
  title: "My script",
  start: `# How often does each word occur? Change this script, and press Run.
load "examples/data/poem.txt"
| split   # map: a row for each word
| count   # reduce: a row for each distinct word
| top 10 by count
`,
};

export function isOwn({ id }: Sheet): boolean {
  return id.startsWith(OWN_PREFIX);
}

export function draftKey({ id }: Pick<Sheet, "id">): string {
  return `draft/${id}`;
}

export function draftOf(sheet: Sheet): string {
  return load(draftKey(sheet)) ?? sheet.start;
}

export function isChanged(sheet: Sheet): boolean {
  return draftOf(sheet) !== sheet.start;
}

export function saveDraft(sheet: Sheet, text: string): void {
  save(draftKey(sheet), text === sheet.start ? undefined : text);
}

export function removeDrafts(idPrefix: string): void {
  removeAll(draftKey({ id: idPrefix }));
}

/** Other pages of the same site share the storage, so it may hold anything. */
function loadSheets(key: string): Sheet[] {
  try {
    const sheets: Sheet[] = JSON.parse(load(key) ?? "[]");
    return sheets.filter(({ id, title, start }) => [id, title, start].every((part) => typeof part === "string"));
  } catch {
    return [];
  }
}

export function ownSheets(): Sheet[] {
  return [FIRST_SHEET, ...loadSheets("scripts")];
}

/** Adds a script to the user's own. If one has this text from its start and is unchanged, that is given instead. */
export function addSheet(name: string, text: string, path?: string): Sheet {
  const start = text.replace(/\r\n?/g, "\n");
  const added = loadSheets("scripts");
  const same = added.find((sheet) => sheet.start === start && sheet.path === path && !isChanged(sheet));
  if (same) return same;
  const titles = new Set(ownSheets().map(({ title }) => title));
  let title = name;
  for (let number = 2; titles.has(title); number++) title = `${name} ${number}`;
  const sheet = { id: OWN_PREFIX + crypto.getRandomValues(new Uint32Array(2)).join("-"), title, start, path };
  save("scripts", JSON.stringify([...added, sheet]));
  return sheet;
}

export function removeSheet(sheet: Sheet): void {
  save("scripts", JSON.stringify(loadSheets("scripts").filter(({ id }) => id !== sheet.id)));
  save(draftKey(sheet), undefined);
}

/** The storage is small, so the files are kept only if they are short texts. */
export function rememberOpenSheet(sheet: Sheet): void {
  const texts = Object.entries(sheet.files ?? {}).filter(([, content]) => typeof content === "string");
  const isSmall = texts.reduce((sum, [, text]) => sum + String(text).length, 0) < MAX_REMEMBERED_FILES_LENGTH;
  save("open", JSON.stringify([{ ...sheet, files: sheet.files && Object.fromEntries(isSmall ? texts : []) }]));
}

export function lastOpenSheet(): Sheet {
  return loadSheets("open").at(0) ?? FIRST_SHEET;
}
