// A picture with boxes over it, in the picture's own pixels.
import { el } from "./api.js";

export const pictureOf = (item, role) =>
  `/api/items/${item.id}/pictures/${encodeURIComponent(role)}?v=${item.content.pictures[role].slice(0, 8)}`;

export function stage(image) {
  const { width, height } = image.content;
  const shapes = el("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" });
  const marks = el("div");
  const picture = el("img", { src: pictureOf(image, "view"), alt: image.name, width, height, style: "height: auto" });
  const root = el("div", { class: "stage", style: `max-width: ${(74 * width) / height}vh` }, picture, shapes, marks);
  const percent = (value, side) => Math.max(0, Math.min(100, (100 * value) / side));
  return {
    root,
    shapes,
    clear: () => [shapes, marks].forEach((layer) => layer.replaceChildren()),
    box: ([x, y, w, h], kind) => shapes.appendChild(el("rect", { class: `box ${kind}`, x, y, width: w, height: h })),
    /** A prediction's name is at its top, and a label's at its foot, so the two never cover each other. */
    mark([x, y, , h], kind, text) {
      const [left, top] = [percent(x, width), percent(kind === "label" ? y + h : y, height)];
      marks.append(el("span", { class: `mark ${kind}`, style: `left: ${left}%; top: ${top}%; max-width: ${100 - left}%` }, text));
    },
  };
}
