// Is appended to a trace page. It presses keys and clicks, and writes down what a viewer then sees.
{
  /** @type {string[]} */
  const seen = [];
  addEventListener("error", (event) => seen.push(`ERROR ${event.message}`));

  /** @param {string} selector */
  const visible = (selector) => [...document.querySelectorAll(selector)].filter((shape) => shape.checkVisibility({ visibilityProperty: true }));
  /** @param {Element} shape @returns {string} */
  const words = (shape) => (shape.children.length > 0 ? [...shape.children].map(words).join(" ") : (shape.textContent ?? ""));
  /** @param {string} selector */
  const texts = (selector) => visible(selector).map(words).join(", ");
  /** @param {...string} keys */
  const press = (...keys) => keys.forEach((key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })));
  /** @param {string} selector */
  const click = (selector) => visible(selector)[0].dispatchEvent(new MouseEvent("click", { bubbles: true }));
  const parts = {
    records: ".record",
    mapped: ".mapped .chip",
    combined: ".combined .chip",
    sums: ".arithmetic",
    arrived: ".group .chip",
    reduced: ".line",
    bands: "svg path",
    moving: ".ghost",
  };
  /** @param {string} action */
  const look = (action) => {
    const counts = Object.entries(parts).filter(([, selector]) => visible(selector).length > 0);
    seen.push(`${action}: ${texts("h1")}; ${counts.map(([name, selector]) => `${visible(selector).length} ${name}`).join(", ")}`);
  };

  look("at first");
  for (const key of ["ArrowLeft", "ArrowRight", "ArrowRight", "PageDown", " ", "ArrowRight", "ArrowLeft"]) {
    press(key);
    look(`"${key}"`);
  }
  seen.push(`bars: ${texts(".chart > b")}`);
  click('.mapped [data-key="tide"]');
  seen.push(`${texts("#following")}: ${texts(".followed.record")}; ${texts(".followed.chip")}`);
  press("c");
  look("combiner off");
  seen.push(`switch: ${visible("#combiner")[0].ariaChecked}; bars: ${texts(".chart > b")}; ${texts(".group .followed")}`);
  click("#combiner");
  look("combiner on");
  press("Escape");
  seen.push(`after Escape: ${visible(".followed").length} followed`);
  press("k", "k");
  seen.push(`after K twice: ${texts("#following")}`);

  press("Escape", "Home");
  /** @type {string[]} */
  const tour = [];
  while (tour.length < 50 && !visible("#forward")[0].hasAttribute("disabled")) {
    press("ArrowRight");
    tour.push(texts("h1"));
  }
  seen.push(`all steps: ${tour.join(" ")}`, `last rows: ${texts("tr")}`);
  seen.push(`title: ${document.title}; scripts: ${document.scripts.length}; images: ${document.images.length}`);

  const background = () => getComputedStyle(document.body).backgroundColor;
  const first = background();
  press("t");
  seen.push(`backgrounds: ${[first, background()].toSorted().join(" and ")}`);
  document.body.appendChild(document.createElement("output")).textContent = seen.join("\n");
}
