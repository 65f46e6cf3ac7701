// A frame, large, plain and with its mask, beside what is known of it.
//
//   Nephoscope.viewer.show({ title, plain, tint, note, facts, previous, next });
//
// `plain` is the picture's address, and `tint` that of a translucent picture to lay over it; either
// may be missing. `facts` is [[name, value]]. `previous` and `next` are functions, where there is one.
"use strict";
{
  const { html } = Nephoscope;
  let dialog, shown;

  /** The frame with `tint`, if there is one, laid over it. */
  Nephoscope.picture = (plain, tint, alt = "The frame") => html("div", { class: "picture" },
    html("img", { class: "frame", src: plain, alt }), tint ? html("img", { class: "tint", src: tint, alt: "" }) : null);

  function keydown(event) {
    if (event.key === "ArrowLeft") shown.previous?.();
    if (event.key === "ArrowRight") shown.next?.();
  }

  function show(content) {
    const { title, plain, tint, note, facts = [], previous, next } = (shown = content);
    dialog ??= document.body.appendChild(html("dialog", {
      class: "viewer", "aria-label": "Frame", keydown, click: (event) => event.target === dialog && dialog.close(),
    }));
    const focused = dialog.querySelector(":focus")?.getAttribute("aria-label");
    const button = (text, name, click) => html("button", { type: "button", "aria-label": name, disabled: !click, click }, text);
    const figure = (layer, caption) => html("figure", {}, Nephoscope.picture(plain, layer, caption), html("figcaption", {}, caption));
    const buttons = [
      ...(previous || next ? [button("‹", "Previous picture", previous), button("›", "Next picture", next)] : []),
      button("Close", "Close", () => dialog.close()),
    ];
    dialog.replaceChildren(html("div", {},
      html("header", {}, html("h2", {}, title), html("span", { class: "buttons" }, buttons)),
      note ? html("p", { class: "note" }, note) : null,
      html("div", { class: "panes" },
        plain ? figure(null, "Plain") : null,
        plain && tint ? figure(tint, "With its mask: cloud is orange, and what is not sky purple") : null,
        html("table", {}, facts.map(([name, value]) => html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, String(value))))))));
    if (!dialog.open) dialog.showModal();
    (buttons.find((each) => !each.disabled && each.getAttribute("aria-label") === focused) ?? buttons.at(-1)).focus();
  }

  Nephoscope.viewer = { show, close: () => dialog?.close() };
}
