// A teacher's assignment: opens it, shows it, and checks an answer on its open cases.

import { type Engine, EngineError } from "../engine/client.ts";
import type { Sheet } from "../page/app.ts";
import { button, type Child, element, fill } from "../page/dom.ts";
import type { IncomingFile } from "../page/incoming.ts";
import { failureView } from "../page/problems.ts";
import { assignmentSheetId, type Course, type View } from "./course.ts";
import { filesBelow, toFolder } from "./folder.ts";
import { showText } from "./markdown.ts";
import { answerControls, hintChain, notice, showOutcome, startOfAnswer, textBlock } from "./parts.ts";
import { findAssignment, keepAssignment, removeAssignment, setSolved, survivesReload } from "./progress.ts";
import { ask, type Assignment, type Case, type CaseResult } from "./protocol.ts";

/** Passing the files to the engine takes a moment, which is not the script's time. */
const EXTRA_SECONDS = 0.5;
/** A browser's timer goes off at once if its delay is longer than this. */
const MAX_DELAY = 2 ** 31 - 1;

/** `place` shows why the files are no assignment. */
export async function openAssignment(course: Course, place: HTMLElement, given: Promise<IncomingFile[]>): Promise<void> {
  const files = await given.catch((error: unknown) => fill(place, failureView(error)));
  if (!files?.length) return;
  await showOutcome(course.app, place, "Opening the assignment…", async () => {
    const assignment = await readAssignment(course.app.engine, files);
    const hasChanged = JSON.stringify(findAssignment(assignment.name)) !== JSON.stringify(assignment);
    if (hasChanged) setSolved(assignmentSheetId(assignment.name), false);
    keepAssignment(assignment);
    course.go({ view: "assignment", name: assignment.name });
    return [];
  });
}

async function readAssignment(engine: Engine, files: IncomingFile[]): Promise<Assignment> {
  // Hidden folders such as `.git` can be large, and are no part of an assignment.
  const visible = files.filter(({ path }) => !path.includes("/."));
  const folder = await toFolder(Object.fromEntries(visible.map(({ path, file }) => [path, file])));
  const seconds = await ask(engine, "secondsToOpen", { folder });
  const assignment = await withinTime(engine, seconds, () => ask(engine, "openAssignment", { folder }));
  if (assignment) return assignment;
  const help = "the teacher must make it faster, or raise `time_limit` in assignment.toml";
  throw new EngineError("refused", "the model solution was stopped at the time limit", help);
}

export function assignmentView(course: Course, assignment: Assignment): View {
  const { app } = course;
  const { name, cases } = assignment;
  const titleOf = (chosen: Case | undefined): string => `${name}, with ${chosen?.title}`;
  const sheetOf = (chosen: Case | undefined): Sheet => {
    const files = filesBelow(assignment.handout, chosen?.title ?? "");
    const start = startOfAnswer(name, cases[0]?.preview.inputs.map(({ label }) => label) ?? []);
    return { id: assignmentSheetId(name), title: titleOf(chosen), start, files, now: assignment.now ?? undefined };
  };
  // After a reload, the editor still has the case that the student chose.
  let sheet = sheetOf(cases.find((other) => titleOf(other) === app.sheet.title) ?? cases[0]);

  async function check(script: string): Promise<Child[]> {
    const lines = [];
    let hasPassedAll = true;
    for (const [position, { title }] of cases.entries()) {
      const result = await checkCase(app.engine, assignment, position, script);
      hasPassedAll &&= result.status === "passed";
      lines.push(showResult(title, result));
    }
    setSolved(sheet.id, hasPassedAll);
    const verdict = hasPassedAll
      ? notice("right", "Right for every open case. Your teacher may also run the script on other inputs.")
      : notice("error", "Not yet.");
    return [verdict, element("ul", { class: "course-results" }, ...lines)];
  }

  function showCase(shown: Case): Child[] {
    const { heading, inputs, more_inputs, expected } = shown.preview;
    const run = (): Promise<void> => {
      app.open((sheet = sheetOf(shown)));
      return app.run({ view: "result" });
    };
    return [
      element("h3", {}, heading),
      ...inputs.map(({ label, text }) => textBlock(label, text)),
      more_inputs !== null && element("p", { class: "soft" }, more_inputs),
      ...expected.map(({ label, text }) => textBlock(label, text)),
      button("Run on this case", run, { class: "button small" }),
    ];
  }

  const close = (): void => {
    removeAssignment(name);
    course.go({ view: "contents" });
  };
  return {
    title: `Assignment ${name}`,
    openSheet: () => app.open(sheet),
    content: [
      !survivesReload(name)
        && notice("warning", "The browser cannot keep an assignment of this size. Open it again after a reload."),
      showText(course, [...assignment.task, ...assignment.rules.flat()]),
      ...answerControls(app, () => sheet, check),
      hintChain(assignment.hints.map((hint) => showText(course, hint))),
      ...cases.flatMap(showCase),
      element("p", { class: "row course-end" }, button("Close the assignment", close), "Your answer is kept."),
    ],
  };
}

async function checkCase(engine: Engine, assignment: Assignment, position: number, script: string): Promise<CaseResult> {
  const { handout, seconds } = assignment;
  try {
    const result = await withinTime(engine, seconds, () => ask(engine, "checkCase", { handout, position, script }));
    return result ?? { status: "timeout", problems: [`stopped at the time limit of ${seconds} s`] };
  } catch (error) {
    if (error instanceof EngineError && error.kind === "tooLarge") return { status: "memory", problems: [error.message] };
    throw error;
  }
}

/** Gives `undefined` if the engine had to be stopped at the time limit. */
async function withinTime<Answer>(engine: Engine, seconds: number, work: () => Promise<Answer>): Promise<Answer | undefined> {
  // After a stop the engine starts again, and that time must not count.
  await ask(engine, "ready", {});
  let isLate = false;
  const stop = (): void => {
    isLate = true;
    engine.stop();
  };
  const timer = setTimeout(stop, Math.min((seconds + EXTRA_SECONDS) * 1000, MAX_DELAY));
  try {
    return await work();
  } catch (error) {
    if (isLate) return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function showResult(title: string, { status, problems }: CaseResult): HTMLElement {
  const word = element("strong", { class: status === "passed" ? "course-solved" : "course-failed" }, status);
  return element("li", {}, word, ` ${title}`, problems.length > 0 && textBlock(undefined, problems.join("\n")));
}
