// Making elements. Strings among the children always become text, never markup.
"use strict";
globalThis.Nephoscope = {};
{
  function filled(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
      if (typeof value === "function") element.addEventListener(name, value);
      else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
    }
    element.append(...children.flat().filter((child) => child != null && child !== false));
    return element;
  }

  /** html("button", { class: "wide", click: handler }, "Text", child, ...) */
  Nephoscope.html = (name, attributes = {}, ...children) =>
    filled(document.createElement(name), attributes, children);

  Nephoscope.svg = (name, attributes = {}, ...children) =>
    filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

  Nephoscope.percent = (share) => `${Math.round(share * 100)}%`;
}
