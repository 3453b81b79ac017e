// Keeps small texts over a reload. Where the browser refuses that, they last until the page is closed.

const PREFIX = "mrflow/";

/** What the browser did not take. `undefined` stands for a text that was removed. */
const unsaved = new Map<string, string | undefined>();
const refusalListeners: (() => void)[] = [];

export function load(key: string): string | undefined {
  if (unsaved.has(key)) return unsaved.get(key);
  try {
    return localStorage.getItem(PREFIX + key) ?? undefined;
  } catch {
    return undefined;
  }
}

/** `undefined` removes the text. */
export function save(key: string, text: string | undefined): void {
  try {
    if (text === undefined) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, text);
    unsaved.delete(key);
  } catch {
    unsaved.set(key, text);
    for (const listener of refusalListeners) listener();
  }
}

export function removeAll(keyPrefix: string): void {
  const keys = [...unsaved.keys()];
  try {
    keys.push(...Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length)));
  } catch {
    // Then all texts are among the unsaved ones.
  }
  for (const key of keys) if (key.startsWith(keyPrefix)) save(key, undefined);
}

/** Calls `listener` whenever a text could not be saved. */
export function onRefusal(listener: () => void): void {
  refusalListeners.push(listener);
}

/** Calls `listener` whenever another tab has changed a text. */
export function onChangeElsewhere(listener: (key: string) => void): void {
  addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && listener(key.slice(PREFIX.length)));
}
