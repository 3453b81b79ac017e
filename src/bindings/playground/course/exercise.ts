// An exercise of the course, and the verdict on an answer.

import type { Sheet } from "../page/app.ts";
import { button, type Child, element } from "../page/dom.ts";
import { problemView } from "../page/problems.ts";
import { type Course, exerciseSheetId, type View } from "./course.ts";
import { showText } from "./markdown.ts";
import { answerControls, fileBlocks, hintChain, notice, spoiler, startOfAnswer, textBlock } from "./parts.ts";
import { isSolved, setSolved } from "./progress.ts";
import { ask, type Mistake } from "./protocol.ts";

export async function exerciseView(course: Course, name: string): Promise<View> {
  const { app } = course;
  const exercise = await ask(app.engine, "exercise", { name });
  const title = `${name}. ${exercise.title}`;
  const sheet: Sheet = {
    id: exerciseSheetId(name),
    title,
    start: startOfAnswer(title, Object.keys(exercise.inputs)),
    files: exercise.inputs,
  };

  async function check(script: string): Promise<Child[]> {
    const mistake = await ask(app.engine, "checkExercise", { name, script });
    if (mistake) return showMistake(course, mistake);
    setSolved(sheet.id, true);
    return [notice("right", "Right, and on a second input too."), nextStep(course, exercise.lesson, name)];
  }

  const toLesson = (): void => course.go({ view: "lesson", number: exercise.lesson });
  return {
    title,
    openSheet: () => app.open(sheet),
    content: [
      isSolved(sheet.id) && element("p", { class: "course-solved" }, "✓ You have solved this exercise."),
      showText(course, [...exercise.task, ...(exercise.requirement ?? [])]),
      ...fileBlocks(exercise.inputs),
      textBlock("Expected", exercise.expected),
      ...answerControls(app, () => sheet, check),
      element("h3", {}, "Help"),
      hintChain(exercise.hints.map((hint) => showText(course, hint))),
      spoiler("A solution", app.codeBlock(exercise.solution)),
      element("p", {}, button(`Read lesson ${exercise.lesson}`, toLesson, { class: "button small" })),
    ],
  };
}

function showMistake(course: Course, { summary, inputs, error, difference }: Mistake): Child[] {
  return [
    notice("error", showText(course, [...summary, ...(difference?.remark ?? [])])),
    ...fileBlocks(inputs ?? {}),
    error && problemView(error),
    difference && element(
      "div",
      { class: "course-difference" },
      textBlock("Expected", difference.expected),
      textBlock("Your script gave", difference.actual),
    ),
  ];
}

/** Before the first exercise of a lesson comes the lesson itself. */
function nextStep(course: Course, lesson: number, name: string): HTMLElement {
  const exercises = course.lessons.find(({ number }) => number === lesson)?.exercises ?? [];
  const next = exercises[exercises.findIndex((exercise) => exercise.name === name) + 1];
  if (next) return button(`Next: exercise ${next.name}`, () => course.go({ view: "exercise", name: next.name }));
  if (lesson === course.lessons.length) return element("p", {}, "That was the last exercise.");
  return button(`Next: lesson ${lesson + 1}`, () => course.go({ view: "lesson", number: lesson + 1 }));
}
