// A clip frame by frame, by its own timestamps, with boxes and a timeline.
import { $, $$, el, send, toast } from "./api.js";

const { clip: id, start } = $("#player").dataset;
const [video, overlay, lanes] = [$("#player video"), $("#player svg"), $("#lanes")];
const [item, frames] = await Promise.all([send("GET", `/api/items/${id}`), send("GET", `/api/items/${id}/frames`)]);
const clip = item.content.clip;
const length = Math.max(clip.duration, 0.001);
let current = 0;

/** The position of the last row whose key is not past the value. */
function lastUpTo(rows, value, key) {
  let [low, high] = [0, rows.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (key(rows[middle]) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
const frameAt = (time) => lastUpTo(frames, time + 0.0005, (frame) => frame.time);

function show(index) {
  const frame = frames[(current = index)];
  $("#frame").value = index;
  $("#clock").textContent = `${frame.time.toFixed(3)} s`;
  lanes.style.setProperty("--now", `min(${(100 * frame.time) / length}%, 100% - 2px)`);
  const figures = ["sharpness", "exposure", "glare", "motion"].map((name) => `${name} ${frame[name].toFixed(2)}`);
  const faults = [frame.frozen && "repeats the frame before", frame.dropped && `${frame.dropped} dropped before it`];
  $("#health").replaceChildren(...[...figures, ...faults].filter(Boolean).map((text) => el("span", {}, text)));
  const present = $("#boxes").checked ? clip.tracks.filter((track) => track.first <= index && index <= track.last) : [];
  overlay.replaceChildren(
    ...present.map(({ id, sku, path }) => {
      const [, x, y, width, height] = path[lastUpTo(path, index, (row) => row[0])];
      return el("g", {}, el("rect", { class: "box", x, y, width, height }), el("text", { x, y, dx: ".3em", dy: "1.1em" }, `${id} ${sku}`));
    }),
  );
}

/** It aims at the middle of the frame's time on show, since a browser rounds times. */
function seek(wanted) {
  const index = Math.max(0, Math.min(frames.length - 1, Math.round(wanted) || 0));
  video.pause();
  video.currentTime = (frames[index].time + (frames[index + 1]?.time ?? frames[index].time + 0.004)) / 2;
  show(index);
}

function presented(_, { mediaTime }) {
  if (!video.paused) show(frameAt(mediaTime));
  video.requestVideoFrameCallback(presented);
}

function lane(name, ...children) {
  const onclick = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    seek(frameAt((length * (clientX - left)) / width));
  };
  lanes.append(el("span", { class: "muted" }, name), el("div", { class: "lane", onclick, "data-lane": name }, ...children));
}

function bar(from, to, tone, title, label) {
  const style = `left: min(${Math.max(0, (100 * from) / length)}%, 100% - 5px); width: ${(100 * (to - from)) / length}%`;
  return el("i", { class: tone, style, title }, label && el("b", {}, label));
}

/** At most a thousand points, each the worst of the frames that it stands for. */
function curve(name, worst, top) {
  const step = Math.ceil(frames.length / 1000);
  const points = [];
  for (let at = 0; at < frames.length; at += step) {
    const value = worst(...frames.slice(at, at + step).map((frame) => frame[name]));
    points.push(`${frames[at].time / length} ${0.92 - 0.84 * Math.min(1, value / top)}`);
  }
  lane(name, el("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, el("path", { d: `M${points.join("L")}` })));
}

curve("sharpness", Math.min, 1);
curve("exposure", Math.min, 1);
curve("glare", Math.max, 0.4);
curve("motion", Math.max, 0.2);
lane("untrusted", clip.untrusted.map((each) => bar(each.start, each.end, "bad", each.message, each.code.replace("_", " "))));
function toneOf(key, id) {
  const finding = clip.findings.findLast((each) => each[key] === id);
  return finding ? `finding ${finding.kind}` : "info";
}
const rows = [];
for (const track of clip.tracks) (rows.find((row) => row.at(-1).end < track.start) ?? rows[rows.push([]) - 1]).push(track);
rows.forEach((row, at) => lane(at ? "" : "tracks", row.map((each) => bar(each.start, each.end, toneOf("track", each.id), each.sku, `${each.id} ${each.sku}`))));
if (clip.offset) lane("scans", clip.scans.map((each) => bar(each.time, each.time, toneOf("scan", each.id), `${each.quantity} × ${each.sku}${each.voided ? ", voided" : ""}`)));

$("#back").onclick = () => seek(current - 1);
$("#on").onclick = () => seek(current + 1);
$("#play").onclick = () => (video.paused ? video.play() : seek(current));
$("#frame").onchange = ({ target }) => seek(target.valueAsNumber);
$("#boxes").onchange = () => show(current);
for (const button of $$("[data-frame]")) button.onclick = () => seek(button.dataset.frame);
for (const link of $$("[data-time]")) link.onclick = () => seek(frameAt(Number(link.dataset.time)));
video.onplay = video.onpause = () => ($("#play").textContent = video.paused ? "Play" : "Pause");
video.onended = () => show(frames.length - 1);
video.onerror = () => toast("This browser cannot play H.264 video.", { failed: true });
video.requestVideoFrameCallback(presented);
seek(start);
