import { button } from "./dom.ts";

/**
 * Draws the first `step` items into `list`, since a page with very many elements is slow.
 * Gives a button that draws the next ones. It is hidden when there are no more.
 */
export function drawInSteps<Item>(
  list: HTMLElement,
  items: readonly Item[],
  step: number,
  draw: (item: Item) => Node,
  onDrawn?: (count: number) => void,
): HTMLButtonElement {
  let count = 0;
  const drawNext = () => {
    list.append(...items.slice(count, count + step).map(draw));
    count = Math.min(count + step, items.length);
    more.hidden = count === items.length;
    onDrawn?.(count);
  };
  const more = button("Show more", drawNext, { class: "button small" });
  drawNext();
  return more;
}
