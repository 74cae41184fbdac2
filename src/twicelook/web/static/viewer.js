// Before and after: a wipe between the two, which zoom and pan together.
import { $ } from "./api.js";

const [viewer, wipe, zoom] = [$(".viewer"), $("#wipe"), $("#zoom")];
let [x, y] = [0, 0];

function draw() {
  const reach = (zoom.value - 1) / 2;
  const within = (offset, side) => Math.max(-reach * side, Math.min(reach * side, offset));
  [x, y] = [within(x, viewer.clientWidth), within(y, viewer.clientHeight)];
  viewer.style.setProperty("--view", `translate(${x}px, ${y}px) scale(${zoom.value})`);
  viewer.style.setProperty("--wipe", `${wipe?.value}%`);
  viewer.classList.toggle("zoomed", zoom.value > 1);
}

if (viewer) {
  $(".controls").addEventListener("input", draw);
  viewer.addEventListener("pointerdown", (down) => {
    const wiping = wipe && (Number(zoom.value) === 1 || down.target.matches(".divider"));
    const [fromX, fromY] = [x - down.clientX, y - down.clientY];
    viewer.setPointerCapture(down.pointerId);
    viewer.onpointermove = ({ clientX, clientY }) => {
      if (wiping) wipe.value = (100 * (clientX - viewer.getBoundingClientRect().left)) / viewer.clientWidth;
      else [x, y] = [fromX + clientX, fromY + clientY];
      draw();
    };
  });
  viewer.addEventListener("lostpointercapture", () => (viewer.onpointermove = null));
  viewer.addEventListener("dblclick", ({ clientX, clientY }) => {
    const { left, top, width, height } = viewer.getBoundingClientRect();
    zoom.value = zoom.value > 1 ? 1 : 3;
    [x, y] = [2 * (left + width / 2 - clientX), 2 * (top + height / 2 - clientY)];
    draw();
  });
  draw();
}
