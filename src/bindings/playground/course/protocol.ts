// What the course can ask the engine, and what it answers. `course.rs` and the Rust files here have the same types.

import type { Engine } from "../engine/client.ts";
import type { Problem } from "../engine/protocol.ts";

/** A part of a Markdown text. A string is plain text. */
export type TextNode = string | (TextElement & { children: TextNode[] });

export type TextElement =
  | { kind: "plain"; tag: keyof HTMLElementTagNameMap }
  | { kind: "heading"; level: number }
  | { kind: "numberedList"; start: number }
  | { kind: "block"; language: string; file: string | null }
  | { kind: "webLink"; address: string }
  | { kind: "lessonLink"; number: number }
  | { kind: "termLink"; heading: string };

/** The text of each file, by its path. */
export type TextFiles = Record<string, string>;

/** The bytes of each file, by its path. Each character of a string stands for one byte. */
export type Folder = Record<string, string>;

export interface LessonEntry {
  number: number;
  title: string;
  exercises: { name: string; title: string }[];
}

export interface Exercise {
  title: string;
  lesson: number;
  task: TextNode[];
  requirement: TextNode[] | null;
  inputs: TextFiles;
  expected: string;
  hints: TextNode[][];
  solution: string;
}

export interface Mistake {
  summary: TextNode[];
  /** The second input, if the answer fails only on that. */
  inputs: TextFiles | null;
  error: Problem | null;
  difference: { expected: string; actual: string; remark: TextNode[] | null } | null;
}

export interface Excerpt {
  label: string;
  text: string;
}

export interface Case {
  /** The folder of its files in the handout. */
  title: string;
  preview: { heading: string; inputs: Excerpt[]; more_inputs: string | null; expected: Excerpt[] };
}

export interface Assignment {
  name: string;
  task: TextNode[];
  rules: TextNode[][];
  hints: TextNode[][];
  cases: Case[];
  /** The time limit for one case. */
  seconds: number;
  /** What `now()` gives, if the teacher has set that. */
  now: string | null;
  /** The students' copy. It has no solution and no hidden case. */
  handout: Folder;
}

export interface CaseResult {
  /** As in the report of `mrflow test`. */
  status: "passed" | "failed" | "error" | "timeout" | "memory";
  problems: string[];
}

export interface CostOptions {
  parameters?: Record<string, string>;
  noCombiner?: boolean;
  now?: string;
}

/** The arguments and the answer of each request. */
interface Requests {
  contents: [object, LessonEntry[]];
  lesson: [{ number: number }, { text: TextNode[]; files: TextFiles }];
  glossary: [object, { heading: string; definition: TextNode[] }[]];
  exercise: [{ name: string }, Exercise];
  checkExercise: [{ name: string; script: string }, Mistake | null];
  cost: [{ script: string; files: Folder; options: CostOptions }, { text: string; error: Problem | null }];
  ready: [object, null];
  secondsToOpen: [{ folder: Folder }, number];
  openAssignment: [{ folder: Folder }, Assignment];
  checkCase: [{ handout: Folder; position: number; script: string }, CaseResult];
}

/** These only give a text of the course, so they need not wait for a script that is running. */
const QUICK_REQUESTS: (keyof Requests)[] = ["contents", "lesson", "glossary", "exercise"];

export function ask<Kind extends keyof Requests>(
  engine: Engine,
  kind: Kind,
  request: Requests[Kind][0],
): Promise<Requests[Kind][1]> {
  return engine.course({ kind, ...request }, { isQuick: QUICK_REQUESTS.includes(kind) });
}
