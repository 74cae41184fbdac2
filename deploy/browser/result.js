// An answer of the check API, shown as the workspace shows a photo.
import { $, $$, el } from "./api.js";

const VERDICTS = {
  pass: ["good", "Ready as it is"],
  fixed: ["info", "Fixed, and ready to upload"],
  reshoot: ["bad", "Shoot it again"],
  review: ["warn", "A person should look"],
  error: ["bad", "It could not be checked"],
};
const inWords = (code) => code.replaceAll("_", " ");
const thumbOf = (src, alt) => src && el("span", { class: "thumb" }, el("img", { src, alt }));
const listOf = (title, lines, tone) =>
  lines.length > 0 && el("div", { class: tone }, el("h3", {}, title), el("ul", {}, lines.map((line) => el("li", {}, line))));

let downloadAddress;
function downloadOf({ name, type, base64 }) {
  URL.revokeObjectURL(downloadAddress);
  downloadAddress = URL.createObjectURL(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], { type }));
  return el("div", { class: "actions" }, el("a", { class: "button primary", href: downloadAddress, download: name }, "Download the ready photo"));
}

function verdictOf({ photo, ready, warnings }, market) {
  const [tone, words] = VERDICTS[photo.verdict];
  const withheld = !ready && ["pass", "fixed"].includes(photo.verdict);
  return [
    el("h2", { class: `verdict-line ${withheld ? "warn" : tone}` }, withheld ? "Ready, but too large to send back" : words),
    el("p", { class: "muted" }, `For ${market}.`),
    listOf(photo.verdict === "fixed" ? "What was put right" : "Why", photo.reasons.map((reason) => reason.message)),
    listOf("What to do", photo.reasons.map((reason) => reason.hint).filter(Boolean)),
    listOf("Notes", photo.notes.map((note) => note.message), "muted"),
    ...warnings.map((warning) => el("p", { class: "note" }, warning)),
    ready && downloadOf(ready),
  ].filter(Boolean);
}

function gateRow({ passed, detail, value, limit }) {
  return el("tr", { class: !passed && "bad" },
    el("td", { class: passed && "good" }, passed ? "✓" : "✗"),
    el("td", {}, detail),
    el("td", { class: "num" }, `${value} `, el("span", { class: "muted" }, `limit ${limit}`)));
}

function stepCard(step, picture) {
  return el("li", { class: `card ${step.outcome}` }, thumbOf(picture, "The result of this step"), el("div", {},
    el("h3", {}, `Tried: ${inWords(step.tool)}${step.method ? `, by ${inWords(step.method)}` : ""} `,
      el("span", { class: `badge ${step.outcome === "kept" ? "good" : "bad"}` }, inWords(step.outcome)),
      el("small", { class: "muted" }, ` ${step.seconds.toFixed(2)} s`)),
    el("p", {}, `${step.why} ${step.error ?? ""}`),
    el("table", { class: "gates" }, el("tbody", {}, step.gates.map(gateRow)))));
}

function traceOf({ photo, pictures }) {
  if (photo.verdict === "error") return [];
  const { defects, ...figures } = photo.measured;
  const last = photo.final_check;
  return [
    el("h2", {}, `What happened, in ${photo.seconds.toFixed(1)} s`),
    el("ol", { class: "timeline" },
      el("li", { class: "card" }, thumbOf(pictures.original, "The original"), el("div", {},
        el("h3", {}, "Found ", el("span", { class: "badge muted" }, inWords(defects || "nothing wrong"))),
        el("dl", { class: "figures" }, Object.entries(figures).filter(([, value]) => value !== null)
          .map(([name, value]) => el("div", {}, el("dt", {}, inWords(name)), el("dd", {}, String(value))))))),
      photo.steps.map((step, index) => stepCard(step, pictures[`step-${index + 1}`])),
      last && el("li", { class: `card ${last.passed ? "kept" : "failed"}` },
        el("div", {}, el("h3", {}, "Looked twice"), el("p", {}, last.detail)))),
  ];
}

export function showResult(answer, market) {
  const { original, before, after } = answer.pictures;
  $("#name").textContent = answer.photo.file;
  $("#viewer").hidden = !original;
  if (original) Object.assign($("#after"), { src: after ?? original, alt: after ? "The fixed photo" : "The photo" });
  if (before) $("#before").src = before;
  for (const part of $$("[data-pair]")) part.hidden = !before;
  $("#verdict").replaceChildren(...verdictOf(answer, market));
  $("#trace").replaceChildren(...traceOf(answer));
  $("#result").hidden = false;
  [$("#wipe").value, $("#zoom").value] = [50, 1];
  $(".controls").dispatchEvent(new Event("input"));
  $("#name").focus({ preventScroll: true });
  $("#result").scrollIntoView();
}
