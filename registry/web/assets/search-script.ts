import { PART_LABELS } from "../part-labels.ts";

/** Suggestions and results while typing. It follows `script`, and uses its helpers. */
export const searchScript = `
/** Calls the work after a pause in typing. Its signal aborts when more is typed, so no stale answer is shown. */
function whileTyping(target, work, onFailure) {
  let controller;
  target.addEventListener("input", () => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    setTimeout(() => signal.aborted || work(signal).catch((error) => signal.aborted || onFailure(error.reason ?? "The registry cannot be reached.")), 80);
  });
}

async function ask(url, signal) {
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(15000)]) });
  if (response.ok && !response.redirected) return response;
  const isSignedOut = response.redirected || response.status === 401;
  throw { reason: isSignedOut ? "You are signed out." : "The registry answered with an error (" + response.status + ")." };
}

const PART_LABELS = ${JSON.stringify(PART_LABELS)};

function suggestionOf({ address, kind, url, signed, deprecated, resources = [], submodules = [] }) {
  const [part] = [...resources, ...submodules];
  const note = part ? part.name + " (" + PART_LABELS[part.category ?? "modules"] + ")" : "";
  const label = element("span", {}, address, element("span", { className: "muted small part" }, note));
  const badges = [
    deprecated && ["warning", "deprecated"],
    signed !== undefined && (signed ? ["info", "author's key"] : ["", "no author's key"]),
    [kind, kind],
  ].filter(Boolean);
  const badge = ([tone, text]) => element("span", { className: "badge " + tone }, text);
  return element("a", { href: part?.url ?? url }, label, ...badges.map(badge));
}

for (const form of all("[data-suggest]")) {
  const input = form.elements.q;
  const list = element("div", { className: "suggestions", id: "suggestions", hidden: true });
  const set = (target, attributes) => Object.entries(attributes).forEach((pair) => target.setAttribute(...pair));
  set(list, { role: "listbox", "aria-label": "Suggestions" });
  set(input, { role: "combobox", "aria-autocomplete": "list", "aria-controls": list.id, "aria-expanded": false });
  form.append(list);
  let chosen = -1;
  function show(isOpen, position = -1) {
    chosen = position;
    list.hidden = !isOpen || list.children.length === 0;
    set(input, { "aria-expanded": !list.hidden, "aria-activedescendant": list.children[chosen]?.id ?? "" });
    [...list.children].forEach((option, at) => set(option, { "aria-selected": at === chosen }));
  }
  const status = element("span", { className: "visually-hidden" });
  set(status, { role: "status" });
  form.append(status);
  function offer(options, message = "") {
    options.forEach((option, at) => set(option, { role: "option", id: "suggestion-" + at, tabindex: -1 }));
    list.replaceChildren(...options);
    status.textContent = list.dataset.note = message;
    show(document.activeElement === input);
  }
  const searchLink = (text, query) => element("a", { href: "/search?" + new URLSearchParams(query) }, text);
  whileTyping(input, async (signal) => {
    const q = input.value.trim();
    if (!q) return offer([]);
    const { results, corrected, suggested, partial } = await (await ask("/api/v1/search?" + new URLSearchParams({ q, limit: 7 }), signal)).json();
    const notes = [corrected && "Showing results for " + corrected + ".", partial && "No package matches every word."];
    const asTyped = corrected ? [searchLink("Search instead for " + q, { q, exact: true })] : [];
    const meant = suggested ? [searchLink("Did you mean " + suggested + "?", { q: suggested })] : [];
    offer([...meant, ...results.map(suggestionOf), ...asTyped], notes.filter(Boolean).join(" "));
  }, (reason) => offer([searchLink("Search again", { q: input.value })], reason));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const places = list.children.length + 1;
    if (step) show(true, ((chosen + 1 + step + places) % places) - 1);
    else if (event.key === "Enter" && chosen >= 0) list.children[chosen].click();
    else if (event.key === "Escape" && !list.hidden) show(false);
    else return;
    event.preventDefault();
  });
  input.addEventListener("input", () => show(!list.hidden));
  input.addEventListener("blur", () => show(false));
  // Keeps the focus in the field, so that the list is still there when the click lands.
  list.addEventListener("mousedown", (event) => event.preventDefault());
}

for (const form of all("[data-live]")) {
  const [results, count] = ["results", "count"].map((id) => document.getElementById(id));
  const urlOf = () => "/search?" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  whileTyping(form, async (signal) => {
    const url = urlOf();
    const page = new DOMParser().parseFromString(await (await ask(url, signal)).text(), "text/html");
    for (const part of [results, count]) part.replaceChildren(...page.getElementById(part.id).childNodes);
    document.title = page.title;
    history.replaceState(null, "", url);
  }, (reason) => {
    count.textContent = "The search failed.";
    const advice = element("p", {}, reason + " ", element("a", { href: urlOf() }, "Search again"), ".");
    results.replaceChildren(element("div", { className: "empty" }, element("h2", {}, "Search is not available"), advice));
  });
}
`;
