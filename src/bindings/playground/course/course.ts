// What all views of the course share.

import type { App } from "../page/app.ts";
import type { Child } from "../page/dom.ts";
import type { LessonEntry } from "./protocol.ts";

/** The ids of the course's sheets start with this. */
export const COURSE_SHEETS = "course/";

export function exerciseSheetId(name: string): string {
  return COURSE_SHEETS + name;
}

/** It is not among the course's sheets, so that resetting the course leaves a student's homework alone. */
export function assignmentSheetId(name: string): string {
  return `assignment/${name}`;
}

/** What the panel shows. It survives a reload. */
export type Place =
  | { view: "contents" }
  | { view: "lesson"; number: number }
  | { view: "glossary"; term?: string }
  | { view: "exercise"; name: string }
  | { view: "assignment"; name: string };

export interface Course {
  app: App;
  lessons: LessonEntry[];
  go(place: Place): void;
}

export interface View {
  title: string;
  content: Child[];
  /** The element to scroll to. The default is the title. */
  target?: HTMLElement;
  /** Puts the view's script into the editor. */
  openSheet?: () => void;
}
