// The text editor.

import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { type Diagnostic, forceLinting } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import {
  EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers, placeholder, tooltips,
} from "@codemirror/view";
import type { Engine } from "../engine/client.ts";
import type { Script, Span } from "../engine/protocol.ts";
import { checking, completion, hovering, recheck } from "./assistance.ts";
import { colouring } from "./colours.ts";
import { element, fill, find } from "./dom.ts";
import { setEnlarged } from "./panels.ts";

export interface EditorOwner {
  /** The text, with the path and the files that belong to it. */
  script(): Script;
  onChange(): void;
  onChecked(hasError: boolean): void;
}

export class Editor {
  readonly #view = new EditorView({ parent: find("editor") });
  readonly #extensions: Extension;

  constructor(engine: Engine, owner: EditorOwner) {
    const script = () => owner.script();
    this.#extensions = [
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      history(),
      bracketMatching(),
      placeholder('load "examples/data/poem.txt" | split | count'),
      // The editor may be only a few lines high, and would cut them off.
      tooltips({ parent: find("main") }),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Script", tabindex: "0" }),
      EditorState.languageData.of(() => [{ commentTokens: { line: "#" } }]),
      EditorView.updateListener.of(({ docChanged }) => docChanged && owner.onChange()),
      colouring(engine),
      completion(engine, script),
      hovering(engine, script),
      checking(engine, script, (found) => {
        this.#showFirstProblem(found);
        owner.onChecked(found.some(({ severity }) => severity === "error"));
      }),
      // Ctrl-Enter is the page's key for Run. Tab does not indent, so it always leads out of the editor.
      keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap, ...searchKeymap]),
    ];
    engine.onFilesChanged(() => this.recheck());
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  /** The change can be undone. Only the part that differs is replaced, so that the cursor stays near its place. */
  set text(text: string) {
    const [old, wanted] = [this.text, this.#view.state.toText(text).toString()];
    if (old === wanted) return;
    const shorter = Math.min(old.length, wanted.length);
    let [from, tail] = [0, 0];
    while (from < shorter && old[from] === wanted[from]) from++;
    while (from + tail < shorter && old.at(-1 - tail) === wanted.at(-1 - tail)) tail++;
    const changes = { from, to: old.length - tail, insert: wanted.slice(from, wanted.length - tail) };
    this.#view.dispatch({ changes, annotations: isolateHistory.of("full") });
  }

  /** Starts with another text. Undo does not lead back to the one before. */
  load(text: string): void {
    this.#view.setState(EditorState.create({ doc: text, extensions: this.#extensions }));
    this.#showFirstProblem([]);
    forceLinting(this.#view);
  }

  recheck(): void {
    this.#view.dispatch({ effects: recheck.of(null) });
  }

  /** Call it when the size of the text has changed. */
  measure(): void {
    this.#view.requestMeasure();
  }

  focus(): void {
    setEnlarged(false);
    this.#view.focus();
    find("script").scrollIntoView({ block: "nearest" });
  }

  /** The span may be from an older text. */
  select({ from, to }: Span): void {
    const { length } = this.#view.state.doc;
    this.focus();
    this.#view.dispatch({ selection: { anchor: Math.min(from, length), head: Math.min(to, length) }, scrollIntoView: true });
  }

  /** Adds a line at the end, where it cannot break a pipeline. */
  appendStatement(statement: string): void {
    const before = this.text.trimEnd();
    this.text = before ? `${before}\n\n${statement}` : statement;
    this.select({ from: Infinity, to: Infinity });
  }

  /** A finger cannot hover over a marked word, so the first problem is also written below the editor. */
  #showFirstProblem(found: Diagnostic[]): void {
    const problems = found.filter(({ severity }) => severity !== "info");
    const first = problems.find(({ severity }) => severity === "error") ?? problems.at(0);
    const line = find("first-problem");
    line.hidden = !first;
    if (!first) return;
    const place = element("b", {}, `Line ${this.#view.state.doc.lineAt(first.from).number}: `);
    const others = problems.length > 1 && ` (and ${problems.length - 1} more)`;
    fill(line, element("span", {}, place, first.message.replace("\nhelp: ", " — "), others));
    line.className = first.severity;
    // oxlint-disable-next-line unicorn/prefer-add-event-listener -- It must replace the handler of the problem before.
    line.onclick = () => this.select(first);
  }
}
