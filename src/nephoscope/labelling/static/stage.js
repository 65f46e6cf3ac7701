// The frame and its mask, zoomed and moved. Only the part in view is ever drawn, so a stroke costs
// the same on a frame of any size. Places are shares of the frame's width and height.
import { find } from "./server.js";

const INKS = { cloud: "rgb(255 120 0)", clear: "rgb(0 200 255)", no_sky: "rgb(170 60 255)", unlabelled: "#000" };
const INK_OPACITY = 2 / 3;
/** The most screen pixels that one of the frame's may fill. */
const CLOSEST = 16;

export class Stage {
  constructor() {
    this.element = find("#stage");
    this.picture = find("#frame");
    this.canvas = find("#layer");
    this.size = [1, 1];
    this.layer = null;
    /** Gives the strokes that `layer` doesn't show yet. */
    this.unshown = () => [];
    this.marks = [];
    this.#resize();
    new ResizeObserver(() => this.#resize()).observe(this.element);
  }

  show(address, size) {
    const sameSize = String(size) === String(this.size);
    this.size = size;
    // The last frame would stay up until this one has loaded, and be painted on in its place.
    this.picture.removeAttribute("src");
    this.picture.src = address;
    [this.picture.width, this.picture.height] = size;
    if (!sameSize) this.fit();
  }

  /** `amount` runs from 0, the frame as it is, to 1, where `low` is black and `high` white. */
  stretch([low, high], amount) {
    const [black, white] = [low * amount, high ** amount];
    this.picture.style.filter = amount ? `brightness(${1 / (white + black)}) contrast(${(white + black) / (white - black)})` : "";
  }

  get #fitting() {
    return Math.min(this.element.clientWidth / this.size[0], this.element.clientHeight / this.size[1]);
  }

  fit() {
    this.scale = this.#fitting;
    [this.x, this.y] = [0, 0];
    this.move(0, 0);
  }

  /** About a place on the screen, or else the middle. */
  zoom(factor, about) {
    const [x, y] = about ? this.#inside(about) : [this.element.clientWidth / 2, this.element.clientHeight / 2];
    const scale = Math.max(this.#fitting, Math.min(this.scale * factor, CLOSEST));
    const change = scale / this.scale;
    this.scale = scale;
    this.move((x - this.x) * (1 - change), (y - this.y) * (1 - change));
  }

  move(across, down) {
    // Zoomed in, any edge of the frame can come as far as the middle.
    const held = (start, length, room) =>
      (this.scale > this.#fitting ? Math.max(room / 2 - length, Math.min(start, room / 2)) : (room - length) / 2);
    this.x = held(this.x + across, this.size[0] * this.scale, this.element.clientWidth);
    this.y = held(this.y + down, this.size[1] * this.scale, this.element.clientHeight);
    this.picture.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
    this.draw();
    this.showMarks(this.marks);
  }

  #inside({ clientX, clientY }) {
    const box = this.element.getBoundingClientRect();
    return [clientX - box.left, clientY - box.top];
  }

  placeOf(event) {
    const [x, y] = this.#inside(event);
    return [(x - this.x) / this.scale / this.size[0], (y - this.y) / this.scale / this.size[1]];
  }

  /** A length on the screen, as a share of the frame's width. */
  shareOf(pixels) {
    return pixels / this.scale / this.size[0];
  }

  showRing(event, diameter) {
    const ring = find("#ring");
    ring.hidden = !event;
    if (!event) return;
    const [x, y] = this.#inside(event);
    Object.assign(ring.style, { width: `${diameter}px`, height: `${diameter}px`, translate: `${x - diameter / 2}px ${y - diameter / 2}px` });
  }

  /** Each has a `place`, a `text` and a `kind`. */
  showMarks(marks) {
    this.marks = marks;
    find("#marks").replaceChildren(...marks.map(({ place, text, kind }) => {
      const mark = Nephoscope.html("span", { class: kind }, text);
      mark.style.left = `${this.x + place[0] * this.size[0] * this.scale}px`;
      mark.style.top = `${this.y + place[1] * this.size[1] * this.scale}px`;
      return mark;
    }));
  }

  #resize() {
    // A denser canvas would only slow a phone down.
    this.density = Math.min(devicePixelRatio, 2);
    this.canvas.width = this.element.clientWidth * this.density;
    this.canvas.height = this.element.clientHeight * this.density;
    this.fit();
  }

  draw() {
    const context = this.canvas.getContext("2d");
    const [width, height] = this.size;
    context.reset();
    context.scale(this.density, this.density);
    context.transform(this.scale, 0, 0, this.scale, this.x, this.y);
    context.rect(0, 0, width, height);
    context.clip();
    context.imageSmoothingEnabled = false;
    if (this.layer) context.drawImage(this.layer, 0, 0, width, height);
    context.lineCap = context.lineJoin = "round";
    for (const stroke of this.unshown()) this.drawStroke(stroke);
  }

  /** From its point number `from` on, in place of whatever lay there. */
  drawStroke({ ink, points, radius }, from = 0) {
    const context = this.canvas.getContext("2d");
    const places = points.slice(from).map(([x, y]) => [x * this.size[0], y * this.size[1]]);
    context.beginPath();
    // A line of no length would draw nothing.
    context.moveTo(places[0][0] - 0.01, places[0][1]);
    for (const place of places) context.lineTo(...place);
    context.lineWidth = 2 * radius * this.size[0];
    context.strokeStyle = INKS[ink];
    for (const [operation, opacity] of [["destination-out", 1], ["source-over", ink === "unlabelled" ? 0 : INK_OPACITY]]) {
      context.globalCompositeOperation = operation;
      context.globalAlpha = opacity;
      context.stroke();
    }
  }
}
