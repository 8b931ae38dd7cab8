// What every page can do. Markup asks for it with data attributes: see docs/interface.md.

import "./live.js";
import "./palette.js";

const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
const openDialog = () => [...document.querySelectorAll("dialog[open]")].at(-1);

// Notices

function notify(text, tone = "good") {
  const notice = Object.assign(document.createElement("div"), { className: `notice ${tone}`, textContent: text });
  notice.role = tone === "bad" ? "alert" : "status";
  notice.dataset.passing = "";
  // A modal dialog covers the page, so its errors go inside it.
  const place = (tone === "bad" && openDialog()?.querySelector(".dialog-body")) || document.getElementById("toasts");
  place.querySelector(":scope > [data-passing]")?.remove();
  place.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
  if (!notice.closest("dialog")) setTimeout(() => notice.remove(), tone === "bad" ? 12_000 : 4_000);
}

on("click", "#toasts .notice", (notice) => notice.remove());
document.addEventListener("notice", (event) => notify(event.detail.value));
document.addEventListener("htmx:sendError", () => notify("The server did not answer. Check that it is running.", "bad"));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isText = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  notify((isText && xhr.responseText) || `That did not work (error ${xhr.status}). Reload and try again.`, "bad");
});

// Dialogs and menus

on("click", "[data-dialog]", (button) => document.getElementById(button.dataset.dialog).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("mousedown", "dialog", (dialog, { clientX: x, clientY: y, target }) => {
  const box = dialog.getBoundingClientRect();
  if (target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom)) dialog.close();
});
document.addEventListener("close-dialog", () => openDialog()?.close());

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}
document.addEventListener("click", (event) => closeMenus(event.target));

function confirmThen(question, proceed) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.returnValue = "";
  dialog.addEventListener("close", () => dialog.returnValue === "yes" && proceed(), { once: true });
  dialog.showModal();
}

let confirmedForm = null;
on("submit", "form", (form, event) => {
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!question || confirmedForm === form) return;
  event.preventDefault();
  confirmThen(question, () => {
    confirmedForm = form;
    form.requestSubmit(event.submitter);
    confirmedForm = null;
  });
});
document.addEventListener("htmx:confirm", (event) => {
  if (!event.detail.question) return;
  event.preventDefault();
  confirmThen(event.detail.question, () => event.detail.issueRequest(true));
});

// Small controls

on("click", "[data-copy]", async (button) => {
  const source = button.closest(".code").querySelector("pre");
  getSelection().selectAllChildren(source);
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (!navigator.clipboard) return notify("Press Ctrl+C to copy the selected text.", "accent");
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
});
on("mouseover", ".truncate, .clamp", (text) => {
  const isCut = text.scrollWidth > text.clientWidth || text.scrollHeight > text.clientHeight;
  if (isCut) text.title = text.textContent.trim();
});
on("job-ended", "[data-reload-when-done]", () => location.reload());
on("change", "[data-submit-on-change]", (element) => element.closest("form").requestSubmit());
on("formdata", "[data-filters]", (form, { formData }) => {
  for (const [name, value] of [...formData]) {
    if (!value) formData.delete(name);
    else if (form.elements[name].type === "datetime-local") formData.set(name, new Date(`${value}Z`).toISOString());
  }
});
on("change", "[data-check-all]", (all) => {
  for (const box of all.form.querySelectorAll(`input[name="${all.dataset.checkAll}"]`)) box.checked = all.checked;
});
on("click", "tr", (row, event) => {
  const link = row.querySelector(".row-link");
  if (!link || event.target.closest("a, button, input, label, select, summary") || String(getSelection())) return;
  link.dispatchEvent(new MouseEvent("click", event));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  const isTyping = event.target.closest("textarea, select, input:not([type=checkbox], [type=radio])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || openDialog()) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input, textarea")) control.focus();
  else control.click();
});

// New content, whether it came with the page or through htmx

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
});

function start() {
  for (const dialog of document.querySelectorAll("dialog[data-open]")) {
    delete dialog.dataset.open;
    dialog.showModal();
  }
  if (document.querySelector("[data-chart]")) import("./charts.js").then((charts) => charts.drawAll());
}
document.addEventListener("htmx:afterSettle", start);
start();
