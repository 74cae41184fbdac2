// One image with its labels and one or two methods' answers. The marks come from the server's matcher.
import { $, $$, attempt, el, send } from "./api.js";
import { edit } from "./labels.js";
import { pictureOf, stage } from "./stage.js";

const SIGNS = { right: "✓", missed: "✗", wrong_sku: "≠" };
const inWords = (kind) => (kind === "right" ? "found" : kind.replace("_", " ").replace("sku", "SKU"));

function inspect({ item, image, methods, marks, skus, scored }) {
  const labels = (item.kind === "comparison" ? item : image).content.labels;
  const shown = (layer) => $(`[data-layer=${layer}]`)?.checked;
  const threshold = () => Number($("#conf")?.value ?? 0.5);
  const first = Number(new URLSearchParams(location.search).getAll("tag").find((tag) => /^\d:/.test(tag))?.[0] ?? methods.length - 1);
  const chosen = methods.length > 1 ? [first, (first + methods.length - 1) % methods.length] : [0];

  function productRow(product, kind, shape) {
    const role = `reference ${product.reference}`;
    const likeness = product.reference && `most like ${product.reference} (${product.likeness.toFixed(2)})`;
    return el("li", { onpointerenter: () => shape?.classList.add("chosen"), onpointerleave: () => shape?.classList.remove("chosen") },
      role in item.content.pictures && el("span", { class: "thumb" }, el("img", { src: pictureOf(item, role), alt: "The matched reference" })),
      el("div", { class: "grow" }, el("b", {}, product.sku), el("small", { class: "muted" }, [`score ${product.score.toFixed(2)}`, likeness].filter(Boolean).join(" · "))),
      scored && el("span", { class: `badge ${kind === "right" ? "good" : "bad"}` }, `${SIGNS[kind] ?? "✗"} ${inWords(kind)}`));
  }

  function decisions(count) {
    const step = (each) => el("li", {}, el("b", {}, each.tool), `, ${each.outcome.replace("_", " ")} after ${each.seconds.toFixed(2)} s. `,
      el("span", { class: "muted" }, each.why, " ", each.error ?? "", each.measured.doubts ? ` Left: ${each.measured.doubts.replaceAll(" ", ", ").replaceAll("_", " ")}.` : ""));
    const figure = ([name, value]) => value !== null && el("div", {}, el("dt", {}, name.replaceAll("_", " ")), el("dd", {}, String(value)));
    return [
      ...count.reasons.map((reason) => el("p", { class: "warn" }, `To review: ${reason.message}`)),
      count.steps.length > 0 && el("div", {}, el("h3", {}, "Decisions"), el("ol", {}, count.steps.map(step))),
      Object.keys(count.measured).length > 0 && el("dl", { class: "figures" }, Object.entries(count.measured).map(figure)),
    ];
  }

  function panel(side) {
    const [view, head, details] = [stage(image), el("span"), el("div")];
    const options = methods.map((name, at) => el("option", { value: at, selected: at === chosen[side] }, name));
    const pick = el("select", { "aria-label": "Method", onchange: () => draw((chosen[side] = Number(pick.value))) }, options);
    function draw() {
      const [count, kinds, rows] = [item.content.counts[chosen[side]], marks[chosen[side]], []];
      view.clear();
      labels.forEach((label, at) => {
        const kind = kinds?.labels[at] ?? "uncounted";
        const fault = !["right", "uncounted"].includes(kind);
        if (fault || !count) {
          rows.push(el("li", {}, el("div", { class: "grow" }, el("b", {}, label.sku), el("small", { class: "muted" }, kinds?.why[at] || "label")),
            fault && el("span", { class: "badge bad" }, `${SIGNS[kind] ?? "✗"} ${inWords(kind)}`)));
        }
        if (!shown("labels")) return;
        view.box(label.bbox, `label ${fault ? "fault" : ""}`);
        if (fault || !count || !shown("products")) view.mark(label.bbox, "label", fault ? `${SIGNS[kind] ?? "✗"} ${inWords(kind)}: ${label.sku}` : label.sku);
      });
      count?.products.forEach((product, at) => {
        if (product.score < threshold()) return;
        const kind = scored ? kinds.products[at] : "right";
        for (const points of shown("outlines") ? product.outline : []) view.shapes.append(el("polygon", { class: "box outline", points: points.join(" ") }));
        const shape = shown("products") ? view.box(product.bbox, `product ${kind === "right" ? "" : "fault"}`) : null;
        if (shape) view.mark(product.bbox, "product", `${scored ? (SIGNS[kind] ?? "✗") : ""} ${product.sku}`);
        rows.push(productRow(product, kind, shape));
      });
      for (const reason of count?.reasons ?? []) if (reason.bbox && shown("products")) view.box(reason.bbox, "doubt");
      const found = kinds?.labels.filter((kind) => kind === "right").length;
      head.replaceChildren(count && scored ? `${found} of ${labels.length} found` : count ? `${rows.length} counted` : scored ? `${labels.length} labels` : "not labelled");
      details.replaceChildren(el("ul", { class: "rows" }, rows), ...(count ? decisions(count).filter(Boolean) : []));
    }
    const title = methods.length > 1 ? pick : el("h3", {}, methods[0] ?? "Labels");
    $("#panels").append(el("section", { class: "card panel" }, el("header", {}, title, head), el("figure", {}, view.root), details));
    return draw;
  }

  const panels = chosen.map((_, side) => panel(side));
  const drawAll = () => panels.forEach((draw) => draw());
  $$("[data-layer]").forEach((toggle) => toggle.addEventListener("change", drawAll));
  $("#conf")?.addEventListener("input", () =>
    attempt(null, async () => {
      const asked = threshold();
      $("output").value = asked.toFixed(2);
      const fresh = await send("GET", `/api/items/${item.id}/marks?conf=${asked}`);
      if (asked === threshold()) drawAll((marks = fresh));
    }),
  );
  const predicted = () => item.content.counts[chosen[0]].products.filter((product) => product.score >= threshold());
  $("#edit")?.addEventListener("click", () => edit(image, skus, predicted));
  drawAll();
}

if ($("#data")) inspect(JSON.parse($("#data").textContent));
