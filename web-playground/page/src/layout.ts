/** The theme, the divider between the panes, and the pane that a phone shows. */

import { find } from "./dom.ts";
import { Slot } from "./storage.ts";

const PANES = ["code", "output"] as const;

export function setUpLayout(): void {
  setUpTheme();
  setUpDivider();
  for (const pane of PANES) find(`show-${pane}`).addEventListener("click", () => showPane(pane));
}

export function showPane(shown: (typeof PANES)[number]): void {
  document.body.dataset.pane = shown;
  for (const pane of PANES) find(`show-${pane}`).ariaPressed = String(pane === shown);
}

function setUpTheme(): void {
  const slot = new Slot("theme");
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const system = () => (prefersDark.matches ? "dark" : "light");
  const other = (theme: string) => (theme === "dark" ? "light" : "dark");
  let choice = slot.read();
  const apply = () => {
    const theme = (document.documentElement.dataset.theme = choice ?? system());
    find("theme").title = find("theme").ariaLabel = `Use the ${other(theme)} theme`;
  };
  find("theme").addEventListener("click", () => {
    const theme = other(choice ?? system());
    // Going back to the system's theme means following it again.
    slot.write((choice = theme === system() ? null : theme));
    apply();
  });
  prefersDark.addEventListener("change", apply);
  apply();
}

function setUpDivider(): void {
  const divider = find("divider");
  const slot = new Slot("divider");
  let percent = 0;
  const move = (wanted: number) => {
    percent = Math.min(Math.max(wanted, 20), 80);
    find("panes").style.setProperty("--code-width", `${percent}%`);
    divider.ariaValueNow = percent.toFixed();
  };
  const choose = (wanted: number) => {
    move(wanted);
    slot.write(String(percent));
  };
  move(Number(slot.read()) || 46);
  divider.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  });
  divider.addEventListener("pointermove", ({ pointerId, clientX }) => {
    if (divider.hasPointerCapture(pointerId)) choose((100 * clientX) / innerWidth);
  });
  divider.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowLeft") choose(percent - 2);
    if (key === "ArrowRight") choose(percent + 2);
  });
}
