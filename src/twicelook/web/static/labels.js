// Correcting an image's labels: add, move, resize, relabel and delete boxes, by pointer or by keys.
import { $, $$, attempt, el, go, send } from "./api.js";
import { stage } from "./stage.js";

export function edit(image, skus, predicted) {
  const { width, height, labels: was } = image.content;
  const view = stage(image);
  let [labels, chosen] = [structuredClone(was), -1];

  function drawBoxes() {
    view.clear();
    labels.forEach((label, at) => {
      view.box(label.bbox, `label ${at === chosen ? "chosen fault" : ""}`).dataset.at = at;
      view.mark(label.bbox, "label", `${at + 1} ${label.sku}`);
    });
    const [x, y, w, h] = labels[chosen]?.bbox ?? [];
    for (const [right, low] of chosen < 0 ? [] : [[0, 0], [1, 0], [0, 1], [1, 1]]) {
      const opposite = [x + w * (1 - right), y + h * (1 - low)];
      view.shapes.append(el("path", { class: "handle", d: `M${x + w * right} ${y + h * low}h0.01`, "data-anchor": opposite }));
    }
    $$("#boxes li").forEach((row, at) => row.classList.toggle("chosen", at === chosen));
  }

  function drawAll() {
    const row = (label, at) =>
      el("li", { onfocusin: () => drawBoxes((chosen = at)) },
        el("button", { "aria-label": `Choose box ${at + 1}` }, at + 1),
        el("input", { list: "skus", value: label.sku, maxlength: 200, "aria-label": `SKU of box ${at + 1}`, oninput: ({ target }) => drawBoxes((label.sku = target.value)) }),
        el("button", { class: "danger", "aria-label": `Delete box ${at + 1}`, onclick: () => remove(at) }, "Delete"));
    $("#boxes").replaceChildren(...labels.map(row));
    drawBoxes();
  }

  function remove(at) {
    labels.splice(at, 1);
    drawAll((chosen = -1));
  }

  const askName = () => $("#boxes li:last-child input").focus();
  const clamp = (value, low, high) => Math.round(Math.max(low, Math.min(high, value)));
  function pointAt({ clientX, clientY }) {
    const box = view.shapes.getBoundingClientRect();
    return [clamp(((clientX - box.left) / box.width) * width, 0, width), clamp(((clientY - box.top) / box.height) * height, 0, height)];
  }

  view.shapes.onpointerdown = (down) => {
    const [start, { at, anchor }] = [pointAt(down), down.target.dataset];
    const adding = at === undefined && !anchor;
    if (adding) labels.push({ sku: "", bbox: [...start, 1, 1] });
    chosen = adding ? labels.length - 1 : Number(at ?? chosen);
    const [label, [x, y, w, h]] = [labels[chosen], labels[chosen].bbox];
    const [fixedX, fixedY] = anchor?.split(",").map(Number) ?? start;
    document.activeElement.blur();
    view.shapes.setPointerCapture(down.pointerId);
    view.shapes.onpointermove = (move) => {
      const [nowX, nowY] = pointAt(move);
      if (at !== undefined) label.bbox = [clamp(x + nowX - start[0], 0, width - w), clamp(y + nowY - start[1], 0, height - h), w, h];
      else label.bbox = [Math.min(fixedX, nowX), Math.min(fixedY, nowY), Math.abs(nowX - fixedX) || 1, Math.abs(nowY - fixedY) || 1];
      drawBoxes();
    };
    view.shapes.onlostpointercapture = () => {
      view.shapes.onpointermove = null;
      if (adding && Math.min(label.bbox[2], label.bbox[3]) < 4) remove(chosen);
      else if (adding) askName(drawAll());
    };
    drawBoxes();
  };

  document.onkeydown = (event) => {
    if (chosen < 0 || event.target.matches("input")) return;
    const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] }[event.key];
    if (["Delete", "Backspace"].includes(event.key)) remove(chosen);
    if (!step) return;
    event.preventDefault();
    const [box, part] = [labels[chosen].bbox, step[0] + 2 * event.shiftKey];
    box[part] = clamp(box[part] + step[1] * Math.ceil(width / 200), Number(event.shiftKey), step[0] ? height : width);
    drawBoxes();
  };

  function show(editing) {
    [$("#editor").hidden, $("#inspecting").hidden] = [!editing, editing];
    if (!editing) document.onkeydown = null;
  }

  $("#add").onclick = () => askName(drawAll(labels.push({ sku: "", bbox: [0.4 * width, 0.4 * height, 0.2 * width, 0.2 * height] })));
  if ($("#copy")) {
    const asLabel = ({ sku, bbox }) => ({ sku: sku === "unknown" ? "" : sku, bbox: [...bbox] });
    $("#copy").onclick = () => drawAll(([labels, chosen] = [predicted().map(asLabel), -1]));
  }
  $("#discard").onclick = () => show(false);
  $("#save").onclick = ({ target }) =>
    attempt(target, async () => {
      const nameless = labels.findIndex((label) => !label.sku.trim());
      if (nameless >= 0) throw new Error(`Box ${nameless + 1} needs a SKU.`);
      const answer = await send("PUT", `/api/items/${image.id}/labels`, { labels, was });
      go(null, answer.events.length ? "The labels were saved as a new version" : "Nothing was changed", answer);
    });
  $("#skus").replaceChildren(...skus.map((sku) => el("option", { value: sku })));
  $("#board").replaceChildren(view.root);
  drawAll();
  show(true);
}
