// Makes elements from the tree of a Markdown text.

import { element } from "../page/dom.ts";
import type { Course, Place } from "./course.ts";
import { textBlock } from "./parts.ts";
import type { TextNode } from "./protocol.ts";

export interface Block {
  language: string;
  file: string | null;
  text: string;
}

const CAPTIONS = new Map([["output", "Output"], ["expected", "Expected"], ["error", "The error says"]]);

/** The panel's title is an `h2`. A text starts with `#` or with `##`, and both come right below that. */
const HEADINGS = ["h3", "h3", "h4"] as const;

/** `showBlock` can give a block of code its own form. */
export function showText(
  course: Course,
  nodes: TextNode[],
  showBlock: (block: Block) => HTMLElement = (block) => plainBlock(course, block),
): HTMLElement {
  function show(node: TextNode, cellTag: "td" | "th"): Node | string {
    if (typeof node === "string") return node;
    const isHead = node.kind === "plain" && node.tag === "thead";
    const children = node.children.map((child) => show(child, isHead ? "th" : "td"));
    switch (node.kind) {
      case "heading":
        return element(HEADINGS[node.level - 1] ?? "h5", {}, ...children);
      case "numberedList":
        return element("ol", { start: node.start }, ...children);
      case "block":
        return showBlock({ language: node.language, file: node.file, text: children.join("") });
      case "webLink":
        return element("a", { href: node.address, target: "_blank", rel: "noopener noreferrer" }, ...children);
      case "lessonLink":
        return link(course, { view: "lesson", number: node.number }, ...children);
      case "termLink":
        return element("em", {}, link(course, { view: "glossary", term: node.heading }, ...children));
      case "plain":
        if (isHead) return element("thead", {}, element("tr", {}, ...children));
        return element(node.tag === "td" ? cellTag : node.tag, {}, ...children);
    }
  }
  return element("div", { class: "course-text" }, ...nodes.map((node) => show(node, "td")));
}

export function plainBlock(course: Course, { language, file, text }: Block): HTMLElement {
  if (language !== "mr") return textBlock(file ?? CAPTIONS.get(language), text);
  return element("figure", {}, file && element("figcaption", {}, file), course.app.codeBlock(text.trimEnd()));
}

/** It has no address, because the page's own address is for shared scripts. */
function link(course: Course, place: Place, ...children: (Node | string)[]): HTMLElement {
  const made = element("a", { role: "link", tabindex: 0, class: "course-link" }, ...children);
  made.addEventListener("click", () => course.go(place));
  made.addEventListener("keydown", (event) => event.key === "Enter" && course.go(place));
  return made;
}
