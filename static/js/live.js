// Parts of a page that refresh themselves, without moving what is being read.

const lastSent = new Map(); // By id, the markup that each part was last given.
const scrolledTo = new Map();
const scroller = (part) => part?.querySelector(".table-scroll");

document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden && event.target.matches("[data-live]")) event.preventDefault();
});

document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const { target, fragment } = detail;
  const markup = (fragment.firstElementChild ?? fragment).outerHTML;
  const isSelected = !getSelection().isCollapsed && getSelection().containsNode(target, true);
  const isHeld = target.matches("[data-hold]") && target.querySelector("tbody:is(:hover, :focus-within)");
  detail.shouldSwap = lastSent.get(target.id) !== markup && !isSelected && !isHeld;
  if (!detail.shouldSwap) return;
  lastSent.set(target.id, markup);
  scrolledTo.set(target.id, scroller(target)?.scrollLeft);
});

document.addEventListener("htmx:oobAfterSwap", ({ detail: { target } }) => {
  scroller(document.getElementById(target.id))?.scrollTo({ left: scrolledTo.get(target.id) });
});
