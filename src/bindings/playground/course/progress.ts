// What the student has solved, and the assignments that are open. Both survive a reload.

import { load, save } from "../page/storage.ts";
import type { Assignment } from "./protocol.ts";

/** A browser keeps only a few million characters, and the drafts need room there too. */
const MAX_SAVED_CHARS = 1_000_000;

/** The assignments that are too large to save. They last until the page is closed. */
const unsaved = new Map<string, Assignment>();

/** Each sheet has its own key, so two tabs never undo each other's progress. */
export function isSolved(sheetId: string): boolean {
  return load(`solved/${sheetId}`) !== undefined;
}

export function setSolved(sheetId: string, solved: boolean): void {
  save(`solved/${sheetId}`, solved ? "yes" : undefined);
}

/** Gives `undefined` if nothing was saved, or if the text is damaged. */
export function loadJson<Value>(key: string): Value | undefined {
  try {
    return JSON.parse(load(key) ?? "") ?? undefined;
  } catch {
    return undefined;
  }
}

export function assignmentNames(): string[] {
  return [...savedNames(), ...unsaved.keys()].toSorted();
}

export function findAssignment(name: string): Assignment | undefined {
  return unsaved.get(name) ?? loadJson(`assignment-v1/${name}`);
}

export function survivesReload(name: string): boolean {
  return !unsaved.has(name);
}

/** It replaces an assignment that has the same name. */
export function keepAssignment(assignment: Assignment): void {
  removeAssignment(assignment.name);
  const json = JSON.stringify(assignment);
  if (json.length > MAX_SAVED_CHARS) {
    unsaved.set(assignment.name, assignment);
  } else {
    save(`assignment-v1/${assignment.name}`, json);
    save("assignments-v1", JSON.stringify([...savedNames(), assignment.name]));
  }
}

export function removeAssignment(name: string): void {
  unsaved.delete(name);
  save(`assignment-v1/${name}`, undefined);
  save("assignments-v1", JSON.stringify(savedNames().filter((other) => other !== name)));
}

function savedNames(): string[] {
  return loadJson<string[]>("assignments-v1") ?? [];
}
