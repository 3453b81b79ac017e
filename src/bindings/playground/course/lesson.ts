// A lesson, with a button below each of its examples. And the glossary.

import type { Sheet } from "../page/app.ts";
import { button, element } from "../page/dom.ts";
import { type Command, readCommand } from "./commands.ts";
import { lessonMenu } from "./contents.ts";
import { type Course, COURSE_SHEETS, type View } from "./course.ts";
import { type Block, plainBlock, showText } from "./markdown.ts";
import { outcomePlace, showCost, textBlock } from "./parts.ts";
import { ask, type LessonEntry } from "./protocol.ts";

const LABELS = { result: "Run", counters: "Show the counters", plan: "Show the plan", trace: "Show the trace" };

const NO_COMMANDS = "Here you need not type the commands that start with mrflow. Press the button below an example.";
const NEEDS_COMMAND = "This needs the mrflow command. The playground cannot run it.";

export async function lessonView(course: Course, lesson: LessonEntry): Promise<View> {
  const { app } = course;
  const { text, files } = await ask(app.engine, "lesson", { number: lesson.number });
  let examples = 0;

  function runButton({ script, path, options, measuresCost }: Command): HTMLElement {
    const name = path ?? `example ${++examples}`;
    const sheet: Sheet = {
      id: `${COURSE_SHEETS}lesson-${lesson.number}/${name}`,
      title: `Lesson ${lesson.number}: ${name}`,
      start: script,
      path,
      files,
    };
    const place = outcomePlace();
    const run = (): Promise<void> => {
      app.open(sheet);
      // The button runs what the lesson shows. Undo brings back the student's changes.
      if (app.text !== script) app.text = script;
      return measuresCost ? showCost(app, place, sheet, options) : app.run(options);
    };
    const label = measuresCost ? "Show the cost" : LABELS[options.view ?? "result"];
    return element("div", {}, button(label, run, { class: "button small course-run" }), measuresCost && place);
  }

  /** `text` is one command, perhaps with its output. */
  function commandExample(shown: string): HTMLElement {
    const command = readCommand(shown.replace(/^\$ /, "").split("\n", 1).join(""), files);
    return example(textBlock(undefined, shown), command ? runButton(command) : needsCommand());
  }

  function showBlock(block: Block): HTMLElement {
    switch (block.language) {
      case "mr": {
        const command = { script: block.text, path: block.file ?? undefined, options: {}, measuresCost: false };
        return example(plainBlock(course, block), runButton(command));
      }
      case "console":
        return element("div", {}, ...block.text.split(/^(?=\$ )/m).map(commandExample));
      case "sh": {
        const lines = block.text.trimEnd().split("\n");
        if (lines.some((line) => readCommand(line, files))) return element("div", {}, ...lines.map(commandExample));
        return example(plainBlock(course, block), needsCommand());
      }
      case "text":
        return block.file === null ? picture(block.text) : plainBlock(course, block);
      default:
        return plainBlock(course, block);
    }
  }

  const next = course.lessons.find((other) => other.number === lesson.number + 1);
  return {
    title: `${lesson.number}. ${lesson.title}`,
    content: [
      element("p", { class: "soft" }, NO_COMMANDS),
      showText(course, text, showBlock),
      element("h3", {}, "Exercises"),
      lessonMenu(course, lesson),
      next && element("p", {}, button("Next lesson", () => course.go({ view: "lesson", number: next.number }))),
    ],
  };
}

function example(block: HTMLElement, action: HTMLElement): HTMLElement {
  return element("div", { class: "course-example" }, block, action);
}

/** The lessons' pictures are drawn with characters. The style sheet makes a wide one smaller, so that it fits. */
function picture(text: string): HTMLElement {
  const columns = Math.max(...text.split("\n").map((line) => line.length));
  return element("div", { class: "course-picture", style: `--columns: ${columns}` }, textBlock(undefined, text));
}

function needsCommand(): HTMLElement {
  return element("p", { class: "soft" }, NEEDS_COMMAND);
}

export async function glossaryView(course: Course, term: string | undefined): Promise<View> {
  const view: View = { title: "Glossary", content: [] };
  for (const { heading, definition } of await ask(course.app.engine, "glossary", {})) {
    const title = element("h3", { tabindex: -1 }, heading);
    if (heading === term) view.target = title;
    view.content.push(title, showText(course, definition));
  }
  return view;
}
