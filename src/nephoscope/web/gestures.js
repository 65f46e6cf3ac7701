// Turns a mouse or fingers on a chart into what they mean. Places are pixels from its left edge.
// The chart's `touch-action: pan-y` leaves a vertical swipe to the browser, which then scrolls.
"use strict";
{
  const SLOP = 8;

  /** `on` has hover(x), leave(), pick(x), select(from, to, done), pan(pixels) and zoom(factor, x). */
  Nephoscope.gestures = (element, on) => {
    const pressed = new Map();
    let dragged = false;
    const place = (event) => event.clientX - element.getBoundingClientRect().left;
    const listen = (name, handler) => element.addEventListener(name, handler, { passive: false });

    listen("pointerdown", (event) => {
      if (event.button) return;
      pressed.set(event.pointerId, { start: place(event), x: place(event), y: event.clientY });
      dragged = pressed.size > 1;
      element.setPointerCapture(event.pointerId);
    });
    listen("pointermove", (event) => {
      const [pointer, x] = [pressed.get(event.pointerId), place(event)];
      if (!pointer) return on.hover(x);
      const other = [...pressed.values()].find((each) => each !== pointer);
      const sideways = Math.abs(x - pointer.start);
      dragged ||= sideways > SLOP && (event.pointerType === "mouse" || sideways > Math.abs(event.clientY - pointer.y));
      if (other) {
        const [before, after] = [pointer.x, x].map((each) => Math.max(Math.abs(each - other.x), 3 * SLOP));
        on.zoom(before / after, other.x);
      } else if (dragged && event.pointerType === "mouse") on.select(pointer.start, x, false);
      else if (dragged) on.pan(pointer.x - x);
      pointer.x = x;
    });
    listen("pointerup", (event) => {
      const pointer = pressed.get(event.pointerId);
      pressed.delete(event.pointerId);
      if (pointer && dragged && event.pointerType === "mouse") on.select(pointer.start, place(event), true);
    });
    listen("click", (event) => dragged || on.pick(place(event)));
    listen("pointercancel", (event) => {
      pressed.delete(event.pointerId);
      on.leave();
    });
    listen("pointerleave", (event) => event.pointerType === "mouse" && on.leave());
    // A plain wheel scrolls the page. A touchpad's pinch arrives as a wheel with Ctrl.
    listen("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      on.zoom(Math.exp(Math.max(-50, Math.min(event.deltaY, 50)) / 100), place(event));
    });
  };
}
