/** A module's pages. It follows `script`, and uses its helpers. */
export const moduleScript = `
for (const current of all(".sidebar .folder-list [aria-current]")) {
  const list = current.closest("ul");
  list.scrollTop = current.offsetTop - list.clientHeight / 2;
}

// Each tab is a page of its own. Whoever comes from another tab goes on from the tabs, not from the top.
for (const current of all(".folder-tabs [aria-current]")) {
  current.parentElement.addEventListener("click", ({ target }) => (sessionStorage.tab = target.closest("a")?.href));
  if (sessionStorage.tab !== location.href) continue;
  delete sessionStorage.tab;
  current.focus({ preventScroll: true });
  if (current.getBoundingClientRect().top > innerHeight / 2) document.getElementById("content").scrollIntoView();
}
`;
