/** Suggestions and results while typing. It follows `script`, and uses its helpers. */
export const searchScript = `
/** Calls the work after a pause in typing. Its signal aborts when more is typed, so no stale answer is shown. */
function whileTyping(target, work) {
  let controller;
  target.addEventListener("input", () => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    setTimeout(() => signal.aborted || work(signal).catch(() => {}), 80);
  });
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
  whileTyping(input, async (signal) => {
    const q = input.value.trim();
    const { results } = q ? await (await fetch("/api/v1/search?" + new URLSearchParams({ q, limit: 7 }), { signal })).json() : { results: [] };
    const options = results.map(({ address, kind, url, resources: [resource] = [] }, at) => {
      const label = element("span", {}, address, element("span", { className: "muted" }, resource ? " · " + resource.name : ""));
      const option = element("a", { href: resource?.url ?? url, id: "suggestion-" + at, tabIndex: -1 }, label);
      option.append(element("span", { className: "badge " + kind }, kind));
      set(option, { role: "option" });
      return option;
    });
    list.replaceChildren(...options);
    show(document.activeElement === input);
  });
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
  whileTyping(form, async (signal) => {
    const url = "/search?" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    const page = new DOMParser().parseFromString(await (await fetch(url, { signal })).text(), "text/html");
    for (const id of ["results", "count"]) document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
    document.title = page.title;
    history.replaceState(null, "", url);
  });
}
`;
