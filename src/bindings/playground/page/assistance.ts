// Completion, help for the word under the mouse, and mistakes in their place.

import {
  acceptCompletion, autocompletion, type Completion, type CompletionContext, type CompletionResult,
  insertCompletionText, startCompletion,
} from "@codemirror/autocomplete";
import { type Diagnostic, linter, lintKeymap } from "@codemirror/lint";
import { type Extension, StateEffect } from "@codemirror/state";
import { activateHover, closeHoverTooltips, type EditorView, hoverTooltip, keymap } from "@codemirror/view";
import type { Engine } from "../engine/client.ts";
import type { Candidate, Hover, Problem, Script } from "../engine/protocol.ts";
import { element } from "./dom.ts";
import { announce } from "./status.ts";
import { messageOf } from "./wording.ts";

/** Asks for a new check although the text is the same, as when the files have changed. */
export const recheck = StateEffect.define<null>();

/** The only Markdown in mrflow's help is code between backquotes. */
function proseView(text: string): HTMLElement {
  return element("p", {}, ...text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part)));
}

function optionOf({ text, kind, ending, detail, help }: Candidate): Completion {
  const isField = kind === "field";
  const info = () => element("div", { class: "explanation" }, !isField && element("pre", {}, detail), proseView(help));
  return {
    label: text,
    detail: isField ? detail : kind.replace(/^own(.*)/, "your $1").toLowerCase(),
    info: help ? info : undefined,
    apply(view, _, from, to) {
      const hasEnding = view.state.sliceDoc(to, to + ending.length) === ending;
      view.dispatch(insertCompletionText(view.state, text + ending, from, hasEnding ? to + ending.length : to));
      if (kind === "folder") startCompletion(view);
    },
  };
}

export function completion(engine: Engine, script: () => Script): Extension {
  const source = async (context: CompletionContext): Promise<CompletionResult | null> => {
    if (!context.explicit && !context.matchBefore(/[\p{L}_`"'/.]\d*$/u)) return null;
    const found = await engine.complete(script(), context.pos).catch(() => null);
    if (!found) return null;
    // After a whole word, Enter must start a new line.
    const typed = context.state.sliceDoc(found.from, context.pos);
    const isAfterText = typed === "" && context.matchBefore(/["'][^"']*["']$/);
    if (!context.explicit && (isAfterText || found.candidates.some(({ text }) => text === typed))) return null;
    return { from: found.from, to: found.to, options: found.candidates.map(optionOf), filter: false };
  };
  return [autocompletion({ override: [source], icons: false }), keymap.of([{ key: "Tab", run: acceptCompletion }])];
}

function hoverView({ blocks }: Hover): HTMLElement {
  const views = blocks.map(({ kind, text }) => (kind === "prose" ? proseView(text) : element("pre", {}, text)));
  return element("div", { class: "explanation" }, ...views);
}

export function hovering(engine: Engine, script: () => Script): Extension {
  const hoverAt = (offset: number) => engine.hover(script(), offset).catch(() => null);
  const tooltip = hoverTooltip(async (_, offset) => {
    const hover = await hoverAt(offset);
    return hover && { pos: hover.from, end: hover.to, create: () => ({ dom: hoverView(hover) }) };
  }, { hideOnChange: true });
  const explain = (view: EditorView) => {
    const offset = view.state.selection.main.head;
    activateHover(view, offset, 1, { tooltip, until: ({ selection, docChanged }) => docChanged || Boolean(selection) });
    // A screen reader does not notice the tooltip.
    void hoverAt(offset).then((hover) => announce(hover?.blocks.map(({ text }) => text).join(" ") ?? "There is no help for this place."));
    return true;
  };
  const close = (view: EditorView) => {
    view.dispatch({ effects: closeHoverTooltips });
    return false;
  };
  return [tooltip, keymap.of([{ key: "F1", run: explain }, { key: "Escape", run: close }])];
}

function diagnosticOf({ severity, message, help, span }: Problem): Diagnostic {
  return { ...(span ?? { from: 0, to: 0 }), severity: severity === "note" ? "info" : severity, message: help ? `${message}\nhelp: ${help}` : message };
}

/** `onChecked` gets the diagnostics of each text that is still in the editor when they are ready. */
export function checking(engine: Engine, script: () => Script, onChecked: (found: Diagnostic[]) => void): Extension {
  const check = async (view: EditorView) => {
    const { doc } = view.state;
    const found = await engine.diagnostics(script()).then(
      (problems) => problems.map(diagnosticOf),
      (error: unknown): Diagnostic[] => [{ from: 0, to: 0, severity: "error", message: messageOf(error) }],
    );
    if (doc === view.state.doc) onChecked(found);
    return found;
  };
  return [
    linter(check, {
      delay: 400,
      needsRefresh: ({ transactions }) => transactions.some(({ effects }) => effects.some((effect) => effect.is(recheck))),
    }),
    keymap.of(lintKeymap),
  ];
}
