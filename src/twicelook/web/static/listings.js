// Arranging a batch's items by taps. Each change sends the items that it touches, whole.
import { $, $$, attempt, go, send } from "./api.js";

const chosen = () => $("[data-photo][aria-pressed=true]");
const itemOf = (within) => {
  const section = within.closest("[data-sku]");
  const photos = $$("[data-photo]", section).map((each) => Number(each.dataset.photo));
  return { sku: section.dataset.sku, photos, main: Number(section.dataset.main) || null };
};

function save(button, told, ...items) {
  const path = `/api/runs/${$(".board").dataset.run}/listings`;
  attempt(button, async () => {
    await send("PUT", path, { items });
    go(null, told);
  });
}

function freeSku(photo) {
  const taken = new Set($$("[data-sku]").map((each) => each.dataset.sku.toLowerCase()));
  const base = `item-${photo.dataset.name.split("/").pop().replace(/\.[^.]*$/, "")}`.slice(0, 190);
  let sku = base;
  for (let number = 2; taken.has(sku.toLowerCase()); number++) sku = `${base} (${number})`;
  return sku;
}

function move(button, photo) {
  const [how, item, id] = [button.dataset.move, itemOf(photo), Number(photo.dataset.photo)];
  const at = item.photos.indexOf(id);
  if (how === "open") return location.assign(`/items/${id}`);
  if (how === "split") {
    const photos = item.sku ? item.photos.slice(at) : [id];
    return save(button, "It is a new item.", { sku: freeSku(photo), photos });
  }
  const to = how === "lead" ? 0 : at + (how === "earlier" ? -1 : 1);
  item.photos.splice(to, 0, ...item.photos.splice(at, 1));
  // The first place is the main photo's, so a move into it or out of it is her choice of one.
  if (to === 0 || at === 0) item.main = item.photos[0];
  save(button, "The order is saved.", item);
}

function choose(photo) {
  const was = chosen();
  if (was) was.ariaPressed = false;
  $("#moves").hidden = photo === was;
  if (photo === was) return;
  photo.ariaPressed = true;
  const { sku, photos, main } = itemOf(photo);
  const at = photos.indexOf(Number(photo.dataset.photo));
  const possible = { lead: sku && !(at === 0 && main), earlier: sku && at > 0, later: sku && at < photos.length - 1, split: !sku || at > 0, open: true };
  for (const button of $$("[data-move]")) button.disabled = !possible[button.dataset.move];
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  if (button.dataset.photo) choose(button);
  else if (button.dataset.move) move(button, chosen());
  else if ("choose" in button.dataset) save(button, "Twicelook chooses its main photo.", { ...itemOf(button), main: null });
  else if ("here" in button.dataset) {
    const item = itemOf(button);
    save(button, `Moved to ${item.sku}.`, { ...item, photos: [...item.photos, Number(chosen().dataset.photo)] });
  } else if ("merge" in button.dataset) {
    const above = itemOf(button.closest("[data-sku]").previousElementSibling);
    save(button, `Joined to ${above.sku}.`, { ...above, photos: [...above.photos, ...itemOf(button).photos] });
  }
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".board input")) return;
  const sku = target.value.trim();
  const taken = $$("[data-sku]").some((each) => each.dataset.sku === sku && !each.contains(target));
  if (taken && !confirm(`There is an item ${sku} already. Join the two?`)) target.value = target.defaultValue;
  else save(null, `It is called ${sku}.`, { ...itemOf(target), sku });
});
