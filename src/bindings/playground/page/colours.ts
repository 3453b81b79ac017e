// Colours scripts, with the engine's own idea of their tokens.

import { StateEffect, StateField, type Extension, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, ViewPlugin } from "@codemirror/view";
import type { Engine } from "../engine/client.ts";
import { element, fill } from "./dom.ts";

/** A longer line stays plain. Chromium needs minutes to replace a line that has thousands of coloured parts. */
const MAX_COLOURED_LINE = 1000;

const setColours = StateEffect.define<DecorationSet>();

/** Until the engine answers, the old colours move with the text. */
const colours = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (old, { effects, changes }) => effects.find((effect) => effect.is(setColours))?.value ?? old.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

export function colouring(engine: Engine): Extension {
  const plugin = ViewPlugin.define((view) => {
    let isWaiting = false;
    // Only one request is under way, so fast typing builds no queue.
    const renew = async () => {
      if (isWaiting) return;
      isWaiting = true;
      let asked: Text;
      let parts;
      do {
        asked = view.state.doc;
        // A script that the engine refuses stays plain. Its diagnostics say why.
        parts = await engine.highlight(asked.toString()).catch(() => []);
      } while (asked !== view.state.doc);
      isWaiting = false;
      const marks = parts
        .filter(({ from }) => asked.lineAt(from).length <= MAX_COLOURED_LINE)
        .map(({ kind, from, to }) => Decoration.mark({ class: `mr-${kind}` }).range(from, to));
      view.dispatch({ effects: setColours.of(Decoration.set(marks)) });
    };
    void renew();
    return { update: ({ docChanged }) => docChanged && renew() };
  });
  return [colours, plugin];
}

export function codeBlock(engine: Engine, script: string): HTMLElement {
  const block = element("pre", { class: "block", tabindex: 0 }, script);
  const colour = async () => {
    let end = 0;
    const parts = (await engine.highlight(script).catch(() => [])).flatMap(({ kind, from, to }) => {
      const plain = script.slice(end, from);
      end = to;
      return [plain, element("span", { class: `mr-${kind}` }, script.slice(from, to))];
    });
    fill(block, ...parts, script.slice(end));
  };
  void colour();
  return block;
}
