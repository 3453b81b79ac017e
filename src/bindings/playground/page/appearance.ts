// The colours and the size of the text.

import { find } from "./dom.ts";
import { announce } from "./status.ts";
import { load, save } from "./storage.ts";

export interface Appearance {
  theme: "light" | "dark";
  /** A factor for all sizes. */
  textSize: number;
}

const TEXT_SIZES = [0.9, 1, 1.15, 1.3, 1.5, 1.75, 2];
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const listeners: (() => void)[] = [];

function systemTheme(): Appearance["theme"] {
  return systemIsDark.matches ? "dark" : "light";
}

export function appearance(): Appearance {
  const theme = load("theme");
  return {
    theme: theme === "light" || theme === "dark" ? theme : systemTheme(),
    textSize: TEXT_SIZES.find((size) => String(size) === load("text-size")) ?? 1,
  };
}

export function onAppearanceChanged(listener: () => void): void {
  listeners.push(listener);
}

function apply(): void {
  const { theme, textSize } = appearance();
  document.documentElement.dataset.theme = theme;
  document.documentElement.style.setProperty("--text-size", String(textSize));
  find("theme").ariaPressed = String(theme === "dark");
  find("smaller").ariaDisabled = String(textSize === TEXT_SIZES[0]);
  find("larger").ariaDisabled = String(textSize === TEXT_SIZES.at(-1));
  for (const listener of listeners) listener();
}

/** A switch back to the system's colours lets the page follow the system again. */
function switchTheme(): void {
  const wanted = appearance().theme === "dark" ? "light" : "dark";
  save("theme", wanted === systemTheme() ? undefined : wanted);
  apply();
}

function changeTextSize(step: number): void {
  const size = TEXT_SIZES[TEXT_SIZES.indexOf(appearance().textSize) + step];
  if (size === undefined) return;
  save("text-size", String(size));
  apply();
  announce(`The text size is ${Math.round(100 * size)}%.`);
}

export function startAppearance(): void {
  systemIsDark.addEventListener("change", apply);
  find("theme").addEventListener("click", switchTheme);
  find("smaller").addEventListener("click", () => changeTextSize(-1));
  find("larger").addEventListener("click", () => changeTextSize(1));
  apply();
}
