// Shows options that a lesson has set and that have no control of their own, as the command would get them.

import { button } from "./dom.ts";

/** A button that names the options, and takes them away. There is none if no option is set. */
export function flagsButton(options: object, onRemove: () => void): HTMLElement | undefined {
  const flags = Object.entries(options)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([name, value]) => `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}${value === true ? "" : `=${value}`}`);
  if (flags.length === 0) return undefined;
  return button(`${flags.join(" ")} ✕`, onRemove, { class: "button small flags", "aria-label": `Remove ${flags.join(" ")}` });
}
