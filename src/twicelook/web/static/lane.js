// The Lane page: sends the camera's frames one at a time, and shows what the lane makes of them.
import { $, UNREACHABLE, attempt, el, refusal, send, toast } from "./api.js";

const [setup, naming, scanning, video, image] = ["#setup", "#naming", "#scanning", "video", "#counter img"].map((each) => $(each));
const [SKUS, TITLES] = [JSON.parse(setup.dataset.skus), JSON.parse(setup.dataset.titles)];
const LONG_SIDE = 1280;
const FRAME_MS = 50;
const boxes = new Map();
let lane = null; // the latest answer
let running = false;
let chosen = null;

const address = (path) => `/api/lanes/${lane.id}${path}?after=${lane.next}`;
const sum = (amount) => amount.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, "\u202f"));
const totalOf = ({ total, currency }) => (currency ? `${sum(total)}\u00a0${currency}` : sum(total));

async function upload(path, file) {
  const body = new FormData();
  body.append("files", file, file.name ?? "frame.jpg");
  const response = await fetch(path, { method: "POST", body }).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response.json();
}

function show(view) {
  if (view.id !== lane.id || view.next < lane.next) return; // an answer that was overtaken
  view.events.slice(Math.max(0, view.events.length - (view.next - lane.next))).forEach(tell);
  if (view.catalog && !$(`option[value="${view.catalog}"]`, setup.catalog)) setup.catalog.prepend(el("option", { value: view.catalog }, "The new catalog"));
  setup.catalog.value = view.catalog ?? "";
  lane = view;
  showBoxes(view);
  showBasket(view.basket);
  $("#prices").hidden = !view.catalog;
}

/** A box stays the same element, so that a tap or the focus is not lost between frames. */
function showBoxes({ items, size, closed }) {
  for (const [track, box] of boxes) {
    if (closed || !items.some((item) => item.track === track)) boxes.delete(track), box.remove();
  }
  if (chosen && !boxes.has(chosen) && !$("[aria-busy=true]", naming)) naming.reset();
  for (const { track, sku, sure, bbox } of closed ? [] : items) {
    if (!boxes.has(track)) boxes.set(track, $("#boxes-live").appendChild(el("button", { onclick: () => choose(track) }, el("span"))));
    const box = boxes.get(track);
    box.hidden = !bbox;
    box.className = `${sure && sku !== "unknown" ? "" : "unsure"} ${track === chosen ? "chosen" : ""}`;
    const label = sku === "unknown" ? "Tap to name" : sure ? sku : `${sku}?`;
    if (box.textContent !== label) box.firstChild.textContent = label;
    ["left", "top", "width", "height"].forEach((side, at) => bbox && (box.style[side] = `${(100 * bbox[at]) / size[at % 2]}%`));
  }
}

function showBasket(basket) {
  const { lines, incomplete, sale } = basket;
  const row = ({ sku, quantity, amount }) => el("tr", {}, el("td", {}, `${quantity} × ${sku}`), el("td", {}, amount ? sum(amount) : "no price"));
  $("#basket tbody").replaceChildren(...lines.map(row));
  $("#total").textContent = totalOf(basket);
  Object.assign($("#incomplete"), { hidden: !incomplete.length, textContent: `The total is incomplete. ${incomplete.join(" ")}` });
  const same = JSON.stringify(sale.lines) === JSON.stringify(lines);
  Object.assign($("#sale"), { hidden: same || !sale.lines.length, textContent: `This transaction so far: ${saleInWords(sale)}` });
}

function saleInWords(sale) {
  return `${sale.lines.map((line) => `${line.quantity} × ${line.sku}`).join(", ")}. Total ${totalOf(sale)}${sale.complete ? "" : " (incomplete)"}.`;
}

function tell(event) {
  const ended = event.event === "basket" && event.ended && event.sale.lines.length;
  if (event.event !== "finding" && !ended) return;
  const [title, text] = ended ? ["Transaction ended", saleInWords(event.sale)] : [TITLES[event.kind], event.message];
  const file = !ended && event.frames[0]?.file;
  const evidence = file && el("a", { href: file, target: "_blank" }, el("img", { src: file, alt: "Evidence" }));
  const list = $("#told");
  list.prepend(el("li", {}, el("div", { class: "grow" }, el("b", {}, title), text), evidence));
  list.children[50]?.remove();
  list.hidden = false;
}

function choose(track) {
  naming.reset();
  chosen = track;
  naming.hidden = false;
  naming.sku.focus();
}

function suggest() {
  $("#skus").replaceChildren(...(SKUS[setup.catalog.value] ?? []).map((value) => el("option", { value })));
  $("#prices").hidden = !setup.catalog.value;
}

async function openVideo(source) {
  if (source !== "browser") video.src = source;
  else if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
  else {
    const wanted = { video: { width: { ideal: 1280 }, height: { ideal: 720 }, facingMode: "environment" } };
    video.srcObject = await navigator.mediaDevices.getUserMedia(wanted).catch((error) => {
      throw new Error(error.name === "NotAllowedError" ? "The browser may not use the camera. Allow it for this page." : "No camera could be opened.");
    });
  }
  await video.play();
}

/** The next frame is taken only once the last is answered, so a slow server drops frames and never lags. */
function frameSender() {
  const scale = Math.min(1, LONG_SIDE / Math.max(video.videoWidth, video.videoHeight));
  const canvas = el("canvas", { width: Math.round(scale * video.videoWidth), height: Math.round(scale * video.videoHeight) });
  let sent = null;
  return async () => {
    if (video.videoWidth > video.videoHeight !== canvas.width > canvas.height) throw new Error("The camera was turned. Press Start again.");
    if (video.srcObject?.active === false) throw new Error("The camera was disconnected.");
    if (sent === video.currentTime) return send("GET", address(""));
    sent = video.currentTime;
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    const bytes = atob(canvas.toDataURL("image/jpeg", 0.85).split(",")[1]); // toBlob waits for idle time
    return upload(address("/frames"), new Blob([Uint8Array.from(bytes, (each) => each.charCodeAt(0))]));
  };
}

async function serversFrame() {
  const view = await send("GET", address(""));
  if (view.size) image.src = `/api/lanes/${lane.id}/picture?frame=${view.basket.frames}`;
  await image.decode().catch(() => {});
  return view;
}

async function follow(next) {
  let [since, frames] = [performance.now(), lane.basket.frames];
  while (running && !video.ended && !lane.closed) {
    const pause = new Promise((done) => setTimeout(done, FRAME_MS));
    show(await next());
    if (lane.size) $("#counter").style.maxWidth = `${(72 * lane.size[0]) / lane.size[1]}vh`;
    if (performance.now() > since + 1000) {
      $("#state").textContent = `Frames a second: ${Math.round((1000 * (lane.basket.frames - frames)) / (performance.now() - since))}`;
      [since, frames] = [performance.now(), lane.basket.frames];
    }
    await pause;
  }
  if (lane.failure) throw new Error(lane.failure);
}

function showRunning(now, fromServer) {
  running = now;
  setup.source.disabled = setup.catalog.disabled = $("#start").hidden = $("#idle").hidden = now;
  $("#stop").hidden = scanning.hidden = !now;
  [video.hidden, image.hidden] = [!now || fromServer, !now || !fromServer];
  $("#state").textContent = "";
}

async function run() {
  const [source, camera] = [setup.source.value, setup.source.value === "server"];
  lane = await send("POST", "/api/lanes", { catalog: setup.catalog.value, camera });
  try {
    if (!camera) await openVideo(source);
    $("#start").ariaBusy = false;
    showRunning(true, camera);
    await follow(camera ? serversFrame : frameSender());
  } finally {
    video.srcObject?.getTracks().forEach((track) => track.stop());
    video.srcObject = null;
    video.removeAttribute("src");
    video.load();
    showRunning(false);
    // The server's camera goes on for its till, and for whoever else is watching.
    show(camera ? { ...lane, closed: true } : await send("POST", address("/close")).catch(() => ({ ...lane, closed: true })));
  }
}

function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(event.submitter, action);
  });
}

onSubmit(setup, run);
onSubmit(naming, async () => {
  const sku = naming.sku.value.trim();
  const view = await send("POST", address(`/items/${chosen}`), { sku, price: naming.price.value.replace(",", ".") });
  SKUS[view.catalog] = [...new Set([...(SKUS[view.catalog] ?? []), sku])];
  show(view);
  suggest();
  naming.reset();
  toast(`${sku} is in the catalog.`);
});
onSubmit(scanning, async () => {
  const sku = scanning.sku.value;
  scanning.reset();
  show(await send("POST", address("/scans"), { sku }));
});
naming.addEventListener("reset", () => ([chosen, naming.hidden] = [null, true]));
$("#stop").addEventListener("click", () => (running = false));
$("#end").addEventListener("click", ({ target }) => attempt(target, async () => show(await send("POST", address("/end")))));
$("#prices input").addEventListener("change", ({ target }) =>
  attempt(null, async () => {
    const answer = upload(`/api/catalogs/${setup.catalog.value}/prices`, target.files[0]);
    const { skus } = await answer.finally(() => (target.value = ""));
    toast(`${skus} ${skus === 1 ? "product has its price" : "products have their prices"}.`);
  }),
);
setup.catalog.addEventListener("change", suggest);
setup.source.addEventListener("change", () => {
  const { catalog } = setup.source.selectedOptions[0].dataset;
  if (catalog in SKUS) setup.catalog.value = catalog;
  suggest();
});
addEventListener("pagehide", () => running && !lane.camera && navigator.sendBeacon(address("/close")));
suggest();
