// The keyboard. Each key presses a button of the page, so it does just what that does.
import { find } from "./server.js";

const BUTTONS = {
  c: "[data-ink=cloud]", s: "[data-ink=clear]", n: "[data-ink=no_sky]", e: "[data-ink=unlabelled]",
  b: "[data-tool=brush]", f: "[data-tool=fill]", m: "[data-tool=move]",
  z: "#undo", y: "#redo", a: "#accept", w: "#fit", "+": "#zoom-in", "=": "#zoom-in", "-": "#zoom-out",
  arrowleft: "#previous", arrowright: "#next",
};
const SIZE_STEP = 4;

/** `peek(true)` is called while a key for the plain frame is held, and then `peek(false)`. */
export function followKeys(peek) {
  // The space bar still presses a button that the keyboard was moved to.
  const peeks = (event) => event.key.toLowerCase() === "p" || (event.key === " " && event.target === document.body);
  addEventListener("click", (event) => event.detail && event.target.closest("button, input")?.blur());
  addEventListener("keyup", (event) => peeks(event) && peek(false));
  addEventListener("blur", () => peek(false));
  addEventListener("keydown", (event) => {
    let key = event.key.toLowerCase();
    const commanded = event.ctrlKey || event.metaKey;
    const isTheirs = event.target.matches("select") || (event.target.matches("input") && key.startsWith("arrow"));
    if (find("dialog[open]") || isTheirs || event.altKey || (commanded && key !== "z" && key !== "y")) return;
    if (key === "z" && event.shiftKey) key = "y";
    const button = /^\d$/.test(key) ? find(`[data-key="${key}"]`) : Object.hasOwn(BUTTONS, key) && find(BUTTONS[key]);
    if (peeks(event)) peek(true);
    else if (key === "[" || key === "]") find("#size").valueAsNumber += key === "[" ? -SIZE_STEP : SIZE_STEP;
    else if (!button || button.closest("[hidden]")) return;
    else if (!(event.repeat && button.hasAttribute("aria-pressed"))) button.click();
    event.preventDefault();
  });
}
