// The Lane page: opens a lane, keeps it fed with frames one at a time, and shows what it makes of them.
import { $, attempt, el, send, toast } from "../api.js";
import { CameraGone, closeVideo, newFrame, openVideo, video } from "./camera.js";
import { onNamed, showBoxes } from "./naming.js";
import { pause, say, withFile } from "./parts.js";
import { forgetSales, showSale, takeScans, tell } from "./sale.js";
import { followShop, shop } from "./shop.js";
import { onZonesDrawn, showZones } from "./zones.js";

const [setup, image] = [$("#setup"), $("#counter img")];
const SKUS = JSON.parse(setup.dataset.skus);
const [FRAME_MS, WATCH_MS, RETRY_MS, PATIENCE_MS] = [33, 100, 500, 10000];
let lane = null; // the latest answer
let after = 0; // the id of the first event that has not been shown
let running = false;
let session = Promise.resolve();
let choosing = false; // whether another catalog is on its way to the lane

const address = (path, id = lane.id) => `/api/lanes/${encodeURIComponent(id)}${path}?after=${after}`;
const zonesKey = () => `zones ${setup.source.value}`;
const change = async (method, path, body) => show(await send(method, address(path), body));
const poll = (method, path, body) => send(method, address(path), body, AbortSignal.timeout(PATIENCE_MS));

/** The id of the server's own lane that the source stands for, if it does. */
function namedId() {
  const { value } = setup.source;
  return value === "server" ? "camera" : value.startsWith("lane:") ? value.slice(5) : null;
}

function show(view) {
  if (view.id !== lane.id || view.next < after) return; // an answer that was overtaken
  const events = view.events.filter((event) => event.id >= after);
  [lane, after] = [view, view.next];
  showSale(view);
  events.forEach(tell);
  showPicture();
  if (running && !choosing) showCatalog(view);
}

function showPicture() {
  const seen = running && lane.size && !(video.hidden && image.hidden);
  showBoxes(seen ? lane : { ...lane, items: [] });
  showZones(seen ? lane : { zones: [] });
  $("#tools").hidden = !seen;
  $("#counter").classList.toggle("lost", lane.status === "lost");
  $("#counter").style.maxWidth = seen ? `${(72 * lane.size[0]) / lane.size[1]}vh` : "";
}

function showCatalog({ catalog, own_catalog } = { catalog: setup.catalog.value }) {
  if (catalog && !$(`option[value="${catalog}"]`, setup.catalog)) setup.catalog.prepend(el("option", { value: catalog }, "The new catalog"));
  if (setup.catalog.value !== (catalog ?? "")) setup.catalog.value = catalog ?? "";
  setup.catalog.parentElement.hidden = Boolean(own_catalog);
  $("#prices").hidden = !catalog;
  const skus = SKUS[catalog] ?? [];
  if ($("#skus").dataset.of !== `${catalog} ${skus.length}`) $("#skus").replaceChildren(...skus.map((value) => el("option", { value })));
  $("#skus").dataset.of = `${catalog} ${skus.length}`;
}

/** A sale outlasts a reload, and a camera that was unplugged: the tab remembers its lane. */
async function ownLane() {
  const { id, source } = JSON.parse(sessionStorage.lane ?? "{}");
  const view = source === setup.source.value && (await send("GET", address("", id)).catch((error) => (error.cause === 404 ? null : Promise.reject(error))));
  return view && !view.closed ? view : null;
}

async function openLane() {
  const [id, catalog] = [namedId(), setup.catalog.value];
  let view;
  if (id === "camera") view = await send("POST", "/api/lanes", { catalog, camera: true });
  else if (id) view = await send("POST", address("/open", id));
  else view = (await ownLane()) ?? (await send("POST", "/api/lanes", { catalog, zones: JSON.parse(localStorage[zonesKey()] ?? "[]") }));
  lane = view;
  if (!view.own_catalog && (view.catalog ?? "") !== catalog) lane = await send("PUT", address("/catalog"), { catalog });
}

function sendFrame() {
  const frame = newFrame(lane.size);
  return frame ? poll("POST", "/frames", withFile(frame)) : poll("GET", "");
}

async function fetchFrame() {
  const view = await poll("GET", "");
  if (view.camera && view.size && (image.hidden || view.basket.frames !== lane.basket.frames)) {
    const [last, picture] = [image.src, await poll("GET", "/picture").catch(() => null)];
    if (!picture) return view; // the last one stands
    [image.src, image.hidden, $("#idle").hidden] = [URL.createObjectURL(picture), false, true];
    await image.decode().catch(() => {});
    URL.revokeObjectURL(last);
  }
  return view;
}

/** No failed request ends the lane. The next frame is taken once the last is answered, so none lags. */
async function follow(next, every) {
  let [since, frames] = [performance.now(), lane.basket.frames];
  while (running && !video.ended && !lane.closed) {
    const paced = pause(every);
    try {
      show(await next());
      say($("#trouble"), lane.failure);
    } catch (error) {
      if (error instanceof CameraGone) throw error;
      say($("#trouble"), `${error.message} The lane is kept, and this page goes on trying.`);
      await pause(RETRY_MS);
      await recover(error.cause).catch(() => {});
    }
    if (performance.now() > since + 1000) {
      say($("#state"), `Frames a second: ${Math.max(0, Math.round((1000 * (lane.basket.frames - frames)) / (performance.now() - since)))}`);
      [since, frames] = [performance.now(), lane.basket.frames];
    }
    await paced;
  }
  if (lane.closed && lane.failure) throw new Error(lane.failure);
  if (lane.closed) toast(lane.camera ? "The lane has been closed, or its recording has ended." : "The lane has been closed.");
}

async function recover(status) {
  if (status === 409) show(await poll("GET", ""));
  if (status !== 404) return;
  await openLane();
  remember();
  toast("The server no longer had the lane, so this is a new one. Review has the findings of the last.");
}

function remember() {
  if (!video.hidden) sessionStorage.lane = JSON.stringify({ id: lane.id, source: setup.source.value });
}

function showRunning(now, sending) {
  running = now;
  setup.source.disabled = $("#start").hidden = now;
  $("#stop").hidden = $("#scanning").hidden = !now;
  $("#stop").textContent = namedId() && !sending ? "Stop watching" : "Stop";
  [video.hidden, image.hidden, $("#idle").hidden] = [!sending, true, Boolean(sending)];
  const waiting = ["No picture", lane?.camera ? "The camera has not sent one yet." : "Another device sends this lane's frames."];
  (now ? waiting : ["The camera is off", "Choose a source, and press Start."]).forEach((text, at) => say($("#idle").children[at], text));
  say($("#trouble"), "");
  if (!now) $("#zoning").reset();
  if (lane) showPicture();
}

async function run() {
  const source = setup.source.value;
  const clip = source.startsWith("/") && source;
  after = 0;
  await openLane();
  forgetSales();
  const sending = !lane.camera && !(lane.named && lane.status === "running" && !(await ownLane()));
  let resumable = false;
  try {
    if (sending) await openVideo(clip);
    $("#start").ariaBusy = false;
    showRunning(true, sending);
    remember();
    await (sending ? follow(sendFrame, FRAME_MS) : follow(fetchFrame, WATCH_MS));
  } catch (error) {
    resumable = lane.in_sale;
    throw error;
  } finally {
    closeVideo();
    showRunning(false);
    // The server's own lanes go on for their tills, and for whoever else is watching.
    if (!lane.named && !resumable) await change("POST", "/close").catch(() => {});
    if (lane.named) showSale({ ...lane, closed: true, basket: { ...lane.basket, sale: { lines: [], total: "0" } } });
    if (sending && !resumable) sessionStorage.removeItem("lane");
  }
}

function start() {
  session = attempt($("#start"), run);
}

async function watch(id) {
  if (running && !lane.named && lane.in_sale && !confirm("End the sale on this device's lane?")) return;
  running = false;
  await session;
  setup.source.value = id === "camera" ? "server" : `lane:${id}`;
  chooseSource();
  start();
  setup.scrollIntoView({ behavior: "smooth" });
}

/** A lane that is running already shows its own catalog, so that Start does not change it by accident. */
function chooseSource() {
  const { catalog } = setup.source.selectedOptions[0].dataset;
  const usual = catalog in SKUS ? catalog : setup.catalog.value;
  const known = shop.lanes.find((each) => each.id === namedId());
  showCatalog(known ?? { catalog: usual });
}

setup.addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
setup.source.addEventListener("change", chooseSource);
setup.catalog.addEventListener("change", async () => {
  if (!running) return showCatalog();
  choosing = true;
  await attempt(null, () => change("PUT", "/catalog", { catalog: setup.catalog.value }));
  choosing = false;
});
$("#stop").addEventListener("click", () => (running = false));
$("#empty").addEventListener("click", ({ target }) =>
  attempt(target, async () => {
    await change("POST", "/empty");
    toast("What lies there now counts as the counter, until this lane is closed.");
  }),
);
$("#prices input").addEventListener("change", ({ target }) =>
  attempt(null, async () => {
    const answer = send("POST", `/api/catalogs/${setup.catalog.value}/prices`, withFile(target.files[0]));
    const { skus, warnings } = await answer.finally(() => (target.value = ""));
    toast(`${skus} ${skus === 1 ? "product has its price" : "products have their prices"}. ${warnings.join(" ")}`.trim());
  }),
);
takeScans(change);
onNamed(async (item, body) => {
  const view = await send("POST", `${item}?after=${after}`, body);
  SKUS[view.catalog] = [...new Set([...(SKUS[view.catalog] ?? []), body.sku])];
  if (running) show(view);
  else showCatalog(view);
  toast(view.message);
});
onZonesDrawn(async (zones) => {
  await change("PUT", "/zones", { zones });
  if (!lane.named) localStorage[zonesKey()] = JSON.stringify(zones);
  toast(lane.named ? "The zones are saved for this lane." : "The zones are saved for this source, in this browser.");
});
addEventListener("pagehide", () => {
  if (running && !lane.named && (!lane.in_sale || setup.source.value !== "browser")) navigator.sendBeacon(address("/close"));
});

let first = true;
showCatalog();
followShop(() => running && lane.id, watch, () => {
  if (!first || running) return;
  first = false;
  const { id, source } = JSON.parse(sessionStorage.lane ?? "{}");
  const left = shop.lanes.find((each) => each.id === id && each.in_sale);
  if (!left) return chooseSource();
  setup.source.value = source;
  showCatalog(left);
  say($("#trouble"), `Sale ${left.basket.sale_number} is still open. Press Start to go on with it.`);
});
