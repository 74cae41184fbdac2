// Choosing a photo or a sample, and sending it, unless it is too large to arrive.
import { $, $$, el } from "./api.js";
import { lighterCopy } from "./copies.js";
import { showResult } from "./result.js";

const [zone, market, status] = [$(".drop"), $("#market"), $("#status")];
const largest = Number(zone.dataset.largest);
const megabytes = (bytes) => `${Math.ceil(bytes / 1e5) / 10} MB`;
const marketTitle = () => market.selectedOptions[0].text;
const ELSEWHERE = "Crop away some of the ground and try again, or run twicelook check on your own computer.";
// Lambda answers these itself, without our words.
const FROM_LAMBDA = {
  413: "The photo is too large for this page.",
  429: "This page is busy, or has paused itself to limit its costs. Try again later.",
};

let latest = new AbortController();
let again;

/** Only the newest choice may show anything, however slow an earlier one is. */
async function start(work) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  $("#result").hidden = true;
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) tell(el("p", { class: "bad" }, error.message));
  }
}

function tell(...parts) {
  status.replaceChildren(...parts);
  status.hidden = false;
  status.scrollIntoView({ block: "nearest" });
}

const busy = (words) => tell(el("p", {}, words), el("progress", { "aria-label": words }));

async function check(query, body, signal, copy) {
  busy("Checking. The first photo after a quiet spell takes longer.");
  const address = `/api/check?${new URLSearchParams({ ...query, market: market.value })}`;
  const response = await fetch(address, { method: "POST", headers: { "content-type": "application/octet-stream" }, body, signal })
    .catch(() => Promise.reject(new Error("The photo could not be sent. Check your connection, and try again.")));
  const answer = await response.json().catch(() => ({}));
  signal.throwIfAborted();
  if (!answer.photo) throw new Error(answer.detail ?? FROM_LAMBDA[response.status] ?? "The check did not finish. Try again.");
  if (copy?.shrunk && answer.photo.reasons.some((reason) => reason.code === "low_resolution")) {
    throw new Error(`In the smaller copy the product is too small for ${marketTitle()}, so there is no verdict on your original. ${ELSEWHERE}`);
  }
  if (copy) answer.warnings.push(`A copy of ${copy.width} × ${copy.height} px was checked, not your original file.`);
  status.hidden = true;
  showResult(answer, marketTitle());
}

async function offerCopy(file, signal) {
  const tooLarge = `${file.name} is ${megabytes(file.size)}, and this page takes ${megabytes(largest)}. Nothing was sent.`;
  busy(`${tooLarge} Making a lighter copy.`);
  const copy = await lighterCopy(file, largest, JSON.parse(market.selectedOptions[0].dataset.least))
    .catch(() => Promise.reject(new Error(`${tooLarge} This browser cannot open it to make a lighter copy. Export it as a JPEG.`)));
  signal.throwIfAborted();
  if (!copy) throw new Error(`${tooLarge} A copy that fits would have fewer pixels than ${marketTitle()} needs. ${ELSEWHERE}`);
  const kept = copy.shrunk ? `is above every size that ${marketTitle()} asks for` : "keeps every pixel";
  const onclick = () => start((signal) => check({ name: file.name }, copy.blob, signal, copy));
  tell(
    el("p", {}, `${tooLarge} A copy of ${megabytes(copy.blob.size)} fits. At ${copy.width} × ${copy.height} px, it ${kept}.`),
    el("div", { class: "actions" }, el("button", { class: "primary", onclick }, "Check the copy")),
  );
}

function choose(files) {
  const [file] = files;
  if (!file) return;
  const several = files.length > 1;
  start((again = (signal) => {
    if (several) throw new Error("This page checks one photo at a time.");
    if (!file.size) throw new Error(`${file.name} is empty.`);
    return file.size > largest ? offerCopy(file, signal) : check({ name: file.name }, file, signal);
  }));
}

zone.addEventListener("change", ({ target }) => {
  choose([...target.files]);
  target.value = "";
});
// On the whole page, since a photo that misses the zone would otherwise replace the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    if (type === "drop") choose([...event.dataTransfer.files]);
  });
}
for (const button of $$("[data-sample]")) {
  button.addEventListener("click", () => start((again = (signal) => check({ sample: button.dataset.sample }, null, signal))));
}
const showTips = () => $$("[data-market]").forEach((tips) => (tips.hidden = tips.dataset.market !== market.value));
market.addEventListener("change", () => {
  showTips();
  if (again) start(again);
});
showTips();
