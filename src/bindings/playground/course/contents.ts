// The first view of the course: the lessons with the student's progress, and the assignments.

import { button, type Child, element, fill } from "../page/dom.ts";
import { chooseFiles } from "../page/incoming.ts";
import { openAssignment } from "./assignment.ts";
import { assignmentSheetId, type Course, COURSE_SHEETS, exerciseSheetId, type Place, type View } from "./course.ts";
import { notice, outcomePlace, solvedMark } from "./parts.ts";
import { assignmentNames, isSolved, setSolved } from "./progress.ts";
import type { LessonEntry } from "./protocol.ts";

export function contentsView(course: Course): View {
  const sheetIds = course.lessons.flatMap(({ exercises }) => exercises.map(({ name }) => exerciseSheetId(name)));
  const solved = sheetIds.filter(isSolved).length;
  const progress = `${solved} of ${sheetIds.length} exercises solved`;
  const listLesson = (lesson: LessonEntry): HTMLElement => {
    const item = menuItem(course, { view: "lesson", number: lesson.number }, `${lesson.number}. ${lesson.title}`, false);
    item.append(lessonMenu(course, lesson));
    return item;
  };
  return {
    title: "The course",
    content: [
      element("progress", { value: solved, max: sheetIds.length, "aria-label": "Progress" }),
      element("p", { class: "soft" }, progress),
      ...assignments(course),
      element("h3", {}, "Lessons"),
      element("ul", { class: "menu course-lessons" }, ...course.lessons.map(listLesson)),
      resetControls(course, sheetIds),
    ],
  };
}

/** The exercises of a lesson. */
export function lessonMenu(course: Course, lesson: LessonEntry): HTMLElement {
  const items = lesson.exercises.map(({ name, title }) =>
    menuItem(course, { view: "exercise", name }, `${name}. ${title}`, isSolved(exerciseSheetId(name)))
  );
  return element("ul", { class: "menu" }, ...items);
}

function menuItem(course: Course, place: Place, label: string, solved: boolean): HTMLElement {
  const item = button(label, () => course.go(place), { class: "menu-item" });
  if (solved) item.append(" ", solvedMark());
  return element("li", {}, item);
}

function assignments(course: Course): Child[] {
  const place = outcomePlace();
  const opener = (label: string, kind: "folder" | "files"): HTMLElement =>
    button(label, () => openAssignment(course, place, chooseFiles(kind)), { class: "button small" });
  const items = assignmentNames().map((name) =>
    menuItem(course, { view: "assignment", name }, name, isSolved(assignmentSheetId(name)))
  );
  return [
    element("h3", {}, "Assignments"),
    items.length > 0 && element("ul", { class: "menu" }, ...items),
    element("p", { class: "soft" }, "Open the assignment that your teacher gave you, or drop it here."),
    element("div", { class: "row" }, opener("Open a folder", "folder"), opener("Open a zip file", "files")),
    place,
  ];
}

function resetControls(course: Course, sheetIds: string[]): HTMLElement {
  const controls = element("div", { class: "course-end" });
  const start = button("Reset the course", () => {
    fill(controls, question);
    keep.focus();
  });
  const keep = button("Keep them", () => {
    fill(controls, start);
    start.focus();
  });
  const reset = button("Delete them", () => {
    for (const id of sheetIds) setSolved(id, false);
    course.app.forgetDrafts(COURSE_SHEETS);
    course.go({ view: "contents" });
    course.app.announce("The course is reset.");
  });
  const question = notice(
    "warning",
    element("p", {}, "Delete your progress, and your answers to the exercises? Assignments and files stay."),
    element("div", { class: "row" }, keep, reset),
  );
  fill(controls, start);
  return controls;
}
