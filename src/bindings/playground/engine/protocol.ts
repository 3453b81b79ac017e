// What the page can ask the engine, and what it answers. The Rust files of the folder above have the same types.
// All offsets count UTF-16 units, as JavaScript's strings do. Any text may come from a user, so show it only as text.

export interface Span {
  from: number;
  to: number;
}

/** A path is relative, with `/` between its names, as in `data/poem.txt`. */
export interface FileEntry {
  path: string;
  size: number;
  origin: "example" | "user" | "stored";
}

export interface Script {
  text: string;
  /** What messages call the script. Its `use` starts in the folder of this path. The default is `script.mr`. */
  path?: string;
  /** The text for each `param` that is given a value. */
  parameters?: Record<string, string>;
  /** Files that hide the user's for this request only. Pass the same object again, and they are not copied again. */
  given?: Record<string, Blob | string>;
}

/** A script with the options that the command would get. */
export interface Job extends Script {
  noCombiner?: boolean;
  noOptimize?: boolean;
  /** What `now()` gives, as in `2024-03-09T14:30:00Z`. The default is the browser's clock. */
  now?: string;
  /** The bytes of input for each map task. */
  splitSize?: number;
  /** The bytes of rows above which they are spilled. */
  memory?: number;
}

/** An error, a warning or a note. */
export interface Problem {
  severity: "error" | "warning" | "note";
  message: string;
  help: string | null;
  /** Its place in the script. For a mistake in a library, that is the call or the `use` that leads there. */
  span: Span | null;
  /** The whole diagnostic as the command draws it. It needs a monospaced font. */
  rendered: string;
}

export interface Field {
  name: string;
  type: string;
}

/** What one statement gave. `rows` is the number of all rows in its result. */
export type Output = { span: Span | null; rows: number } & (
  /** The first rows, with each cell as the command shows it in a table. A null value is `null`. */
  | { kind: "table"; fields: Field[]; cells: (string | null)[][]; numeric: boolean[] }
  /** A `plot` without a file. Show `svg` in an `<img>`. `text` is the plot as the command draws it. */
  | { kind: "plot"; svg: string; text: string }
  /** A `store "-"`. `text` is its start, or `null` if it is binary. `RunResult.printed` has all of it. */
  | { kind: "printed"; format: string; text: string | null; isCut: boolean }
  /** A `store`, or a `plot` with a file. */
  | { kind: "stored"; path: string; files: number }
  /** An `expect` that held. */
  | { kind: "passed" }
);

export interface Counter {
  name: string;
  /** The digits of the amount, which may be too large for a `number`. */
  value: string;
}

export interface RunResult {
  /** One for each statement that ran. After an error, the last one may be incomplete. */
  outputs: Output[];
  /** Hadoop's counters, and then those of `counter` stages. */
  counters: Counter[];
  warnings: Problem[];
  error: Problem | null;
  /** All that the command would print into a pipe. */
  printed: Blob;
  /** Why `printed` ends early, if it does. A value with a line break can be shown in a table, but not printed. */
  printError: Problem | null;
  /** The files that the run wrote. They are in `Engine.list()` now. */
  stored: FileEntry[];
  milliseconds: number;
}

export interface TraceOptions {
  /** From 1 to 64. */
  mappers?: number;
  /** From 1 to 32. */
  reducers?: number;
  /** The most rows to read from each input, from 1 to 10,000. */
  rows?: number;
  key?: string;
  naiveCombiner?: boolean;
  naivePartitioner?: boolean;
  /** The number of the mapper that fails once. */
  failTask?: number;
  failReducer?: number;
  slowTask?: number;
}

/** The answer of `explain`, `trace` and `format`. `text` is empty if there is an error. */
export interface TextResult {
  text: string;
  warnings: Problem[];
  error: Problem | null;
}

export interface Parameter {
  name: string;
  /** The default as the script writes it. */
  default: string | null;
  help: string;
}

export interface Example {
  /** As in `examples/wordcount.mr`. */
  path: string;
  text: string;
}

/** Plain text has no `Highlight`. */
export interface Highlight extends Span {
  kind: "comment" | "text" | "number" | "pipe" | "stage" | "keyword";
}

export interface Candidate {
  text: string;
  kind:
    | "field" | "variable" | "prefix" | "ownStage" | "stage" | "option"
    | "format" | "folder" | "file" | "ownFunction" | "function" | "keyword";
  /** What usually comes next, such as a space, a bracket, or the `/` or closing quote of a path. */
  ending: string;
  detail: string;
  help: string;
}

/** The candidates that could replace the span, with the best first. They fit only the letters typed so far. */
export interface Completions extends Span {
  candidates: Candidate[];
}

export interface Hover extends Span {
  /** `prose` is mrflow's own Markdown. `code` and `text` must be shown as they are. */
  blocks: { kind: "code" | "prose" | "text"; text: string }[];
}

/** The arguments and the answer of each request to the WebAssembly module. */
export interface Requests {
  run: [{ job: Job; maxRows: number }, Omit<RunResult, "printed" | "stored" | "milliseconds">];
  explain: [{ job: Job }, TextResult];
  trace: [{ job: Job; options: TraceOptions }, TextResult];
  format: [{ script: Script }, TextResult];
  parameters: [{ script: Script }, Parameter[]];
  highlight: [{ text: string }, Highlight[]];
  diagnostics: [{ script: Script }, Problem[]];
  complete: [{ script: Script; offset: number }, Completions];
  hover: [{ script: Script; offset: number }, Hover | null];
  zip: [{ folder: string }, null];
  course: [{ request: unknown }, unknown];
}

/** What a request did to the files. */
export interface Changes {
  written: { path: string; modified: number; isHidden: boolean }[];
  removed: string[];
  /** The records by which `store` knows the single files that it wrote. */
  state: Record<string, string>;
}

export interface Failure {
  kind: "stopped" | "tooLarge" | "refused" | "internal";
  message: string;
  help: string | null;
}

/** One request, with the bytes that belong to it. */
export interface Call {
  name: keyof Requests | "put" | "remove" | "restoreState";
  arguments: object;
  bytes?: ArrayBuffer;
}

export interface Reply<Answer = unknown> {
  answer: Answer;
  changes: Changes | null;
  download: ArrayBuffer[];
  /** The bytes of each file in `changes.written`. */
  files: ArrayBuffer[];
  memoryBytes: number;
}

/** A worker makes these calls in order, and answers with the reply to the last, or with the first failure. */
export interface ToWorker {
  module: WebAssembly.Module;
  calls: Call[];
}

export type FromWorker = Reply | { failure: Failure };
