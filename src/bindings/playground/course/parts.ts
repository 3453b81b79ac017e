// Elements that several views of the course have.

import type { App, Sheet } from "../page/app.ts";
import { button, type Child, element, fill } from "../page/dom.ts";
import { failureView, problemView } from "../page/problems.ts";
import { toFolder } from "./folder.ts";
import { ask, type CostOptions, type TextFiles } from "./protocol.ts";

/** Text that keeps its lines. It can have the focus, so that the keyboard can scroll it. */
export function textBlock(caption: string | undefined, text: string): HTMLElement {
  const block = element("pre", { class: "block", tabindex: 0 }, text === "" ? "(nothing)" : text);
  return element("figure", {}, caption && element("figcaption", {}, caption), block);
}

export function fileBlocks(files: TextFiles): HTMLElement[] {
  return Object.entries(files).map(([name, text]) => textBlock(name, text));
}

export function notice(tone: "right" | "error" | "warning", ...children: Child[]): HTMLElement {
  return element("div", { class: `notice ${tone}` }, ...children);
}

export function solvedMark(): HTMLElement {
  return element("span", { class: "course-solved", role: "img", "aria-label": "solved" }, "✓");
}

/** The first lines of an answer. They load the first input, or the folder that it is in. */
export function startOfAnswer(comment: string, paths: string[]): string {
  const input = paths[0]?.split("/")[0] ?? "";
  return `# ${comment.replaceAll(/\s+/g, " ")}\nload ${JSON.stringify(input)}\n`;
}

/** Gives the student's text for a sheet, and opens that sheet again if another one is in the editor. */
export function openAnswer(app: App, sheet: Sheet): string {
  if (app.sheet.id !== sheet.id) app.open(sheet);
  return app.text;
}

/** Does some work of the engine, and shows in `place` what it gives, or why it gave nothing. */
export async function showOutcome(
  app: App,
  place: HTMLElement,
  status: string,
  work: () => Promise<Child[]>,
): Promise<void> {
  if (place.ariaBusy === "true") return;
  place.ariaBusy = "true";
  fill(place, element("p", { class: "soft" }, status));
  try {
    fill(place, ...(await app.whileBusy(status, work)));
  } catch (error) {
    fill(place, failureView(error));
  } finally {
    place.ariaBusy = "false";
  }
  place.scrollIntoView({ block: "nearest" });
}

/** A place for `showOutcome`. Screen readers read out what appears there. */
export function outcomePlace(): HTMLElement {
  return element("div", { class: "course-outcome", "aria-live": "polite" });
}

export function showCost(app: App, place: HTMLElement, sheet: Sheet, options: CostOptions = {}): Promise<void> {
  const script = openAnswer(app, sheet);
  return showOutcome(app, place, "Measuring the cost…", async () => {
    const files = await toFolder(sheet.files ?? {});
    const { text, error } = await ask(app.engine, "cost", { script, files, options: { now: sheet.now, ...options } });
    return [error ? problemView(error) : textBlock("The cost of the script in the editor", text)];
  });
}

/** The buttons of an exercise or an assignment, with the place for the verdict. `check` gives that verdict. */
export function answerControls(app: App, sheet: () => Sheet, check: (script: string) => Promise<Child[]>): Child[] {
  const place = outcomePlace();
  const onCheck = (): Promise<void> => {
    const script = openAnswer(app, sheet());
    return showOutcome(app, place, "Checking…", () => check(script));
  };
  const onEdit = (): void => {
    openAnswer(app, sheet());
    app.focusEditor();
  };
  const buttons = element(
    "div",
    { class: "row" },
    button("Check", onCheck, { class: "button primary" }),
    button("Write the answer", onEdit),
    button("Cost", () => showCost(app, place, sheet()), { title: "Shows how many pairs each job shuffles" }),
  );
  return [element("h3", {}, "Your answer"), buttons, place];
}

/** Something that stays closed until the student asks for it. */
export function spoiler(label: string, ...content: Child[]): HTMLElement {
  return element("details", { class: "course-spoiler" }, element("summary", {}, label), ...content);
}

/** Each hint is inside the one before it, so that they are opened one by one. */
export function hintChain(hints: HTMLElement[]): HTMLElement | undefined {
  return hints.reduceRight<HTMLElement | undefined>(
    (later, hint, index) => spoiler(index === 0 ? "Hint" : "Another hint", hint, later),
    undefined,
  );
}
