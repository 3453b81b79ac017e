// What a panel at the side of the editor can ask of the page.

import type { Engine } from "../engine/client.ts";
import type { Job, TraceOptions } from "../engine/protocol.ts";

/** A script that can be open in the editor. Each has its own draft, which survives a reload. */
export interface Sheet {
  /** Names the draft. The part before the first `/` says who made the sheet, as in `course/3` or `example/grep`. */
  id: string;
  /** Shown above the editor. */
  title: string;
  /** The text before the first change. "Reset" goes back to it. */
  start: string;
  /** What messages call the script. Its `use` starts in the folder of this path. */
  path?: string;
  /** Files that come with the sheet, by the paths that its script loads. They never replace a file of the user. */
  files?: Record<string, Blob | string>;
  /** What `now()` gives in its script. The default is the browser's clock. */
  now?: string;
}

/** What the command would get as options. They last until the user removes them, or opens a sheet. */
export interface RunOptions extends Omit<Job, "text" | "path" | "given"> {
  /** The tab to show. `counters` is the result with its counters open. A plan or a trace runs nothing else. */
  view?: "result" | "counters" | "plan" | "trace";
  trace?: TraceOptions;
}

export interface App {
  readonly engine: Engine;
  /** The sheet in the editor. */
  readonly sheet: Sheet;
  /** The text in the editor. The user can undo a change. */
  text: string;
  /** Shows a sheet with its draft, and keeps the draft of the one before. It runs nothing. */
  open(sheet: Sheet): void;
  /** Calls `listener` whenever a sheet has been opened. */
  onOpen(listener: (sheet: Sheet) => void): void;
  /** Does what the Run button does. With `options`, it first sets the page's controls to exactly those. */
  run(options?: RunOptions): Promise<void>;
  /** Removes the drafts of all sheets whose id starts like this. */
  forgetDrafts(idPrefix: string): void;
  /** Shows `status` and enables Stop while `work` uses the engine. Stop makes it fail with an `EngineError`. */
  whileBusy<Answer>(status: string, work: () => Promise<Answer>): Promise<Answer>;
  /** Puts a short message into the status line, which screen readers read out. */
  announce(message: string): void;
  /** Moves the keyboard to the editor, and scrolls there on a phone. */
  focusEditor(): void;
  /** A block of coloured code that cannot be edited. */
  codeBlock(script: string): HTMLElement;
}

/** Fills the element of a panel. It is called once, when the page starts. */
export type Panel = (app: App, container: HTMLElement) => void;
