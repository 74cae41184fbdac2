// What every page does: buttons and forms that call the API, keys, and live progress.
import { $, $$, attempt, decide, fields, go, mayLeave, send, showLocalTimes, toast } from "./api.js";
import { follow } from "./live.js";
import { takeUploads } from "./upload.js";

function act(source, button) {
  const { confirm: question, body, then, told } = source.dataset;
  if ((question && !confirm(question)) || !mayLeave()) return;
  attempt(button, async () => {
    const sent = source.tagName === "FORM" ? fields(source) : body && JSON.parse(body);
    const answer = await (sent?.versions ? decide(sent) : send(...source.dataset.send.split(" "), sent));
    if (answer) go(then === "run" ? `/runs/${answer.id}` : then, told, answer);
  });
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const [button, sample] = [target.closest("button[data-send]"), target.closest("[data-sample]")];
  if (target.closest("a[href^='/']:not([href^='/api/'])") && !mayLeave()) event.preventDefault();
  if (button) act(button, button);
  if (sample) {
    const body = () => ({ sample: sample.dataset.sample, ...fields($("[data-look]")) });
    attempt(sample, async () => go(`/runs/${(await send("POST", "/api/samples", body())).id}`));
  }
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.send) return;
  event.preventDefault();
  act(event.target, event.submitter);
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox], [type=radio]), select, canvas") && event.key !== "Escape";
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || $("[aria-busy=true]")) return;
  const busy = $("#editor:not([hidden]), #outline:not([hidden])");
  const target = $$("[data-key]", busy ?? document).find(
    (each) => each.dataset.key.split(" ").includes(event.key) && each.checkVisibility(),
  );
  if (!target) return;
  event.preventDefault();
  target.click();
});

// Back may restore a page from memory. It could be out of date, or from before Log out.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  document.body.replaceChildren();
  location.reload();
});

if (sessionStorage.told) {
  const { message, ...details } = JSON.parse(sessionStorage.told);
  sessionStorage.removeItem("told");
  toast(message, details);
}
// What was typed into such a form, and not yet saved, outlasts the reload that another decision causes.
for (const form of $$("form[data-draft]")) {
  const [key, inputs] = [`draft-${form.dataset.draft}`, $$("input:not([type=hidden]), select", form)];
  JSON.parse(sessionStorage[key] ?? "[]").forEach((value, at) => (inputs[at].value = value));
  form.addEventListener("input", () => (sessionStorage[key] = JSON.stringify(inputs.map((each) => each.value))));
  form.addEventListener("submit", () => sessionStorage.removeItem(key));
}
takeUploads(document);
showLocalTimes(document);
if ($("[data-active]")) setTimeout(follow, 400);
