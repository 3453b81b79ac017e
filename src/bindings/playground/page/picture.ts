import { element } from "./dom.ts";

/** Shows an SVG picture in an `<img>`, where it can run no script and load no file. */
export function pictureView(svg: Blob, description: string): HTMLElement {
  const address = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  const image = element("img", { src: address, alt: description });
  for (const event of ["load", "error"]) image.addEventListener(event, () => URL.revokeObjectURL(address));
  return element("div", { class: "picture", tabindex: 0 }, image);
}
