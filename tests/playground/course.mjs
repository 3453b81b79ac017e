// What the tests of the course and of assignments share.

import { openPanel, openPlayground, setScript, settled } from "./browser.mjs";

export async function openCourse(test, options) {
  const page = await openPlayground(test, options);
  const panel = await openPanel(page, "Course");
  await panel.getByRole("heading", { name: "The course" }).waitFor();
  return { page, panel };
}

/** Opens the lesson or exercise whose title starts like this. */
export async function goTo(panel, start) {
  const title = new RegExp(`^${start.split(" ")[0].replace(".", "\\.")} `);
  await panel.locator("nav button", { hasText: "Contents" }).click();
  await panel.locator(".course-lessons .menu-item", { hasText: title }).click();
  await panel.locator("h2", { hasText: title }).waitFor();
}

/** Gives the text of the verdict. */
export async function check(page, panel, answer) {
  await setScript(page, answer);
  await panel.locator("button.primary", { hasText: "Check" }).click();
  await settled(page);
  return panel.locator(".course-outcome").last().textContent();
}
