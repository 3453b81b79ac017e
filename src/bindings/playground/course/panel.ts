// The panel of the course. It shows one view at a time, and remembers the way back.

import type { App, Panel } from "../page/app.ts";
import { button, element, fill } from "../page/dom.ts";
import { droppedFiles, hasFiles, type IncomingFile } from "../page/incoming.ts";
import { failureView } from "../page/problems.ts";
import { save } from "../page/storage.ts";
import { assignmentView, openAssignment } from "./assignment.ts";
import { contentsView } from "./contents.ts";
import { assignmentSheetId, type Course, type Place, type View } from "./course.ts";
import { exerciseView } from "./exercise.ts";
import { glossaryView, lessonView } from "./lesson.ts";
import { outcomePlace } from "./parts.ts";
import { assignmentNames, findAssignment, loadJson } from "./progress.ts";
import { ask, type LessonEntry } from "./protocol.ts";

const PLACE_KEY = "course-place-v1";

export const mountCourse: Panel = (app, container) => {
  container.classList.add("course");
  ask(app.engine, "contents", {})
    .then((lessons) => new CoursePanel(app, lessons, container).start())
    .catch((error: unknown) => fill(container, failureView(error)));
};

class CoursePanel implements Course {
  private place: Place = loadJson(PLACE_KEY) ?? { view: "contents" };
  /** The earlier places, each with how far it was scrolled. */
  private readonly history: { place: Place; scrollTop: number }[] = [];
  /** For an assignment that is dropped on any view. */
  private readonly dropOutcome = outcomePlace();

  constructor(readonly app: App, readonly lessons: LessonEntry[], private readonly container: HTMLElement) {}

  async start(): Promise<void> {
    const open = (files: Promise<IncomingFile[]>): Promise<void> => openAssignment(this, this.dropOutcome, files);
    this.container.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
    this.container.addEventListener("drop", (event) => {
      if (!event.dataTransfer || !hasFiles(event)) return;
      event.preventDefault();
      void open(droppedFiles(event.dataTransfer));
    });
    this.container.addEventListener("assignment", (event) => {
      void open(Promise.resolve((event as CustomEvent<IncomingFile[]>).detail));
    });
    // The page has opened the last sheet again, but it does not keep the files of an assignment.
    const name = assignmentNames().find((other) => assignmentSheetId(other) === this.app.sheet.id);
    if (name !== undefined) (await this.viewOf({ view: "assignment", name })).openSheet?.();
    await this.show(this.place);
  }

  go(place: Place): void {
    if (JSON.stringify(place) !== JSON.stringify(this.place)) {
      this.history.push({ place: this.place, scrollTop: this.container.scrollTop });
    }
    void this.enter(place);
  }

  private back(): void {
    const earlier = this.history.pop();
    if (earlier) void this.enter(earlier.place, earlier.scrollTop);
  }

  /** Shows a place that the student has chosen, and moves the keyboard there. */
  private async enter(place: Place, scrollTop?: number): Promise<void> {
    const view = await this.show(place);
    if (!view) return;
    view.openSheet?.();
    (view.target ?? this.container.querySelector("h2"))?.focus({ preventScroll: true });
    this.container.scrollTop = scrollTop ?? 0;
    if (scrollTop === undefined) view.target?.scrollIntoView({ block: "start" });
  }

  /** Gives `undefined` if the student has chosen another place in the meantime. */
  private async show(place: Place): Promise<View | undefined> {
    this.place = place;
    save(PLACE_KEY, JSON.stringify(place));
    const view = await this.viewOf(place).catch((error: unknown): View => ({
      title: "The course",
      content: [failureView(error)],
    }));
    if (this.place !== place) return undefined;
    const control = (label: string, onClick: () => void, disabled = false): HTMLElement =>
      button(label, onClick, { class: "button quiet small", disabled });
    const navigation = element(
      "nav",
      { class: "row course-navigation", "aria-label": "Course pages" },
      control("← Back", () => this.back(), this.history.length === 0),
      control("Contents", () => this.go({ view: "contents" })),
      control("Glossary", () => this.go({ view: "glossary" })),
    );
    fill(this.dropOutcome);
    fill(this.container, navigation, this.dropOutcome, element("h2", { tabindex: -1 }, view.title), ...view.content);
    return view;
  }

  /** A saved place may be gone, and then the contents are shown. */
  private async viewOf(place: Place): Promise<View> {
    if (place.view === "glossary") return glossaryView(this, place.term);
    if (place.view === "exercise") return exerciseView(this, place.name);
    const lesson = place.view === "lesson" && this.lessons.find(({ number }) => number === place.number);
    if (lesson) return lessonView(this, lesson);
    const assignment = place.view === "assignment" && findAssignment(place.name);
    return assignment ? assignmentView(this, assignment) : contentsView(this);
  }
}
