// Shows errors and warnings.

import { EngineError } from "../engine/client.ts";
import type { Problem, Span } from "../engine/protocol.ts";
import { button, element } from "./dom.ts";
import { messageOf } from "./wording.ts";

export function wasStopped(error: unknown): boolean {
  return error instanceof EngineError && error.kind === "stopped";
}

/** Shows why a request has no answer. */
export function failureView(error: unknown): HTMLElement {
  const help = error instanceof EngineError && error.help;
  return element(
    "div",
    { class: wasStopped(error) ? "notice" : "notice error" },
    element("b", {}, messageOf(error)),
    help && element("p", {}, help),
  );
}

/** With `goTo`, a problem that has a place gets a button that leads there. */
export function problemView(problem: Problem | EngineError, goTo?: (span: Span) => void): HTMLElement {
  if (problem instanceof EngineError) return failureView(problem);
  const { severity, rendered, span } = problem;
  return element(
    "div",
    { class: `notice problem ${severity}` },
    element("pre", { tabindex: 0 }, rendered.trimEnd()),
    goTo && span && button("Show in the script", () => goTo(span), { class: "button small" }),
  );
}
