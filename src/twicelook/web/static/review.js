// The queue: a cursor, ticks, and decisions on the ticked rows or else on the one under the cursor.
import { $, $$, attempt, go, send } from "./api.js";

const rows = $$("[data-item]");
const ticked = () => rows.filter((row) => $("input", row).checked);
let cursor = 0;

function moveTo(place, focus = true) {
  cursor = Math.max(0, Math.min(rows.length - 1, place));
  rows.forEach((row, at) => row.classList.toggle("current", at === cursor));
  if (focus) $("a", rows[cursor]).focus();
}

function countTicks() {
  $("#ticked").textContent = ticked().length ? `${ticked().length} ticked` : "Tick all on this page";
}

if (rows.length) {
  moveTo(Number(sessionStorage.cursor ?? 0));
  sessionStorage.removeItem("cursor");
  rows.forEach((row, at) => row.addEventListener("click", () => moveTo(at, false)));
  $(".queue").addEventListener("change", countTicks);
  $("#all").addEventListener("change", ({ target }) => {
    for (const row of rows) $("input", row).checked = target.checked;
    countTicks();
  });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[event.key];
    if (step) moveTo(cursor + step, event.preventDefault() ?? true);
    if (event.key === "x") $("input", rows[cursor]).click();
  });
  for (const button of $$("[data-decide]")) {
    button.addEventListener("click", () =>
      attempt(button, async () => {
        const items = (ticked().length ? ticked() : [rows[cursor]]).map((row) => Number(row.dataset.item));
        const { decide: decision } = button.dataset;
        const answer = await send("POST", "/api/review", { items, decision });
        sessionStorage.cursor = cursor;
        go(null, `${items.length} ${{ approve: "approved", reject: "rejected", accept: "dismissed" }[decision]}`, answer);
      }),
    );
  }
}
