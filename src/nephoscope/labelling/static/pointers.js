// Turns a mouse, a pen or fingers on the stage into what they mean.
const SLOP = 8;
const PEN_ERASER = 32;

/**
 * `on.paints()` tells whether dragging paints; otherwise it moves the frame. `on` also has
 * begin(event, erasing), extend(event), end(), cancel(), tap(event) and hover(event or null).
 */
export function followPointers(stage, on) {
  const pressed = new Map();
  /** What those pointers are doing: "paint", "tap" or "move". */
  let doing;
  const listen = (name, handler) => stage.element.addEventListener(name, handler, { passive: false });
  const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);

  listen("pointerdown", (event) => {
    event.preventDefault();
    if (event.pointerType !== "touch") {
      // A palm may have come down before the pen did.
      if (doing === "paint") on.cancel();
      pressed.clear();
    } else if ([...pressed.values()].some((each) => each.pointerType !== "touch")) return;
    pressed.set(event.pointerId, event);
    stage.element.setPointerCapture(event.pointerId);
    const erasing = Boolean(event.buttons & PEN_ERASER);
    // The first finger of a pinch was not meant to paint.
    if (pressed.size > 1 && doing === "paint") on.cancel();
    doing = pressed.size > 1 || (event.button && !erasing) ? "move" : on.paints() ? "paint" : "tap";
    if (doing === "paint") on.begin(event, erasing);
  });

  listen("pointermove", (event) => {
    const last = pressed.get(event.pointerId);
    on.hover(event.pointerType === "touch" ? null : event);
    if (!last || (doing === "tap" && apart(event, last) < SLOP)) return;
    pressed.set(event.pointerId, event);
    if (doing === "paint") {
      const between = event.getCoalescedEvents?.() ?? [];
      return (between.length ? between : [event]).forEach(on.extend);
    }
    doing = "move";
    const other = [...pressed.values()].find((each) => each !== event);
    if (other) {
      const middle = { clientX: (last.clientX + other.clientX) / 2, clientY: (last.clientY + other.clientY) / 2 };
      stage.zoom(Math.max(apart(event, other), SLOP) / Math.max(apart(last, other), SLOP), middle);
    }
    stage.move((event.clientX - last.clientX) / pressed.size, (event.clientY - last.clientY) / pressed.size);
  });

  for (const name of ["pointerup", "pointercancel"]) {
    listen(name, (event) => {
      if (!pressed.delete(event.pointerId)) return;
      if (doing === "paint") on.end();
      if (doing === "tap" && name === "pointerup") on.tap(event);
      doing = "move";
    });
  }
  listen("pointerleave", () => on.hover(null));
  listen("contextmenu", (event) => event.preventDefault());
  listen("wheel", (event) => {
    event.preventDefault();
    // A touchpad's pinch arrives as a wheel with Ctrl, in much smaller steps.
    const steps = event.deltaY * (event.ctrlKey ? 4 : event.deltaMode ? 30 : 1);
    stage.zoom(Math.exp(-Math.max(-200, Math.min(steps, 200)) / 400), event);
  });
}
