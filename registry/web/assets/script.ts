/** The one script. Every page works without it. */
export const script = String.raw`
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

for (const button of all("[data-copy]")) {
  button.hidden = false;
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", async () => {
    const code = button.parentElement.querySelector("code");
    const label = button.firstElementChild;
    try {
      await navigator.clipboard.writeText(code.textContent);
      label.textContent = "Copied";
    } catch {
      // Browsers offer the clipboard only over HTTPS and on loopback.
      getSelection().selectAllChildren(code);
      label.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (label.textContent = "Copy"), 1500);
  });
}

// A scope marks its items and groups, and the server filters it in the same way. Otherwise the list is beside the field.
for (const input of all("[data-filter]")) {
  const scope = input.closest("[data-filter-scope]");
  const selectors = scope ? ["[data-words]", "[data-group]"] : ["li", "details"];
  const [items, groups] = selectors.map((selector) => all(selector, scope ?? input.parentElement));
  const wasOpen = groups.map((group) => group.open);
  function filter() {
    const words = input.value.toLowerCase().match(/\S+/g) ?? [];
    for (const item of items) {
      const text = item.dataset.words ?? item.textContent.toLowerCase();
      item.hidden = !words.every((word) => text.includes(word));
    }
    groups.forEach((group, at) => {
      group.hidden = !group.querySelector(selectors[0] + ":not([hidden])");
      group.open = words.length > 0 || wasOpen[at];
    });
    if (!scope) return;
    const counts = [items.filter((item) => !item.hidden), items].map(({ length }) => length.toLocaleString("en"));
    scope.querySelector("[role=status]").textContent = words.length > 0 ? counts.join(" of ") + " match" : "";
  }
  input.hidden = false;
  input.addEventListener("input", filter);
  if (!scope) continue;
  input.form.querySelector("button").hidden = true;
  input.form.addEventListener("submit", (event) => event.preventDefault());
  // So that the address can be shared, and "Back" finds the list as it was left.
  input.addEventListener("change", () => {
    const url = new URL(location);
    if (input.value) url.searchParams.set(input.name, input.value);
    else url.searchParams.delete(input.name);
    history.replaceState(null, "", url);
  });
  if (input.value !== input.defaultValue) filter();
}

for (const sidebar of all("[data-folds]")) {
  const narrow = matchMedia("(max-width: " + sidebar.dataset.folds + ")");
  (narrow.onchange = () => (sidebar.open = !narrow.matches))();
  const current = sidebar.querySelector("[aria-current]");
  if (current) sidebar.scrollTop = current.offsetTop - sidebar.clientHeight / 2;
}

// A server never sees the anchor, so only the script can take it to another version.
addEventListener("click", ({ target }) => {
  const link = target.closest("[data-keeps-anchor] a");
  if (link) link.hash = location.hash;
});

// For the same reason, a long text may open on a page that lacks the anchor.
if (location.hash.startsWith("#doc-") && document.querySelector(".docs .prose + .pager")) {
  const [anchor, url] = [location.hash.slice(1), new URL(location)];
  if (!document.getElementById(anchor) && url.searchParams.get("anchor") !== anchor) {
    url.searchParams.set("anchor", anchor);
    location.replace(url);
  }
}

// These leave the anchor as it is, so that it can still go to another version. The first is a plain link.
for (const link of all(".skip").slice(1)) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    event.stopPropagation();
    const target = document.querySelector(link.hash);
    const folded = target.closest("details");
    if (folded) folded.open = true;
    (folded?.querySelector("input[type=search]") ?? target).focus();
  });
}

for (const menu of all(".menu")) {
  const [list, current] = [menu.querySelector("ul"), menu.querySelector("[aria-current]")];
  menu.addEventListener("toggle", () => current && (list.scrollTop = current.offsetTop - list.clientHeight / 2));
  menu.addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape") menu.firstElementChild.focus();
    if (key !== "Enter" || !target.matches("input")) return;
    const links = all("li:not([hidden]) a", list);
    (links.find((link) => link.textContent.startsWith(target.value.trim())) ?? links[0])?.click();
  });
}

const closeMenus = (inside) => all(".menu[open]").forEach((menu) => (menu.open = menu.contains(inside)));
addEventListener("click", (event) => closeMenus(event.target));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  document.querySelector("input[name=q]")?.focus();
  event.preventDefault();
});

// Asks in the background, and loads the page again only once it has changed, so that a reader is not disturbed.
const shown = (page) => page.querySelector("main")?.textContent;
async function refresh(seconds, before) {
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  const response = document.hidden ? undefined : await fetch(location.href, { headers: { accept: "text/html" } }).catch(() => {});
  if (response && shown(new DOMParser().parseFromString(await response.text(), "text/html")) !== before) location.reload();
  else refresh(Math.min(60, seconds * 1.2), before);
}
if (document.body.dataset.refresh) refresh(Number(document.body.dataset.refresh), shown(document));
`;
