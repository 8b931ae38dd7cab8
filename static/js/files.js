// Shows an upload's progress, and refuses a file that is too large before it is sent.
const upload = document.getElementById("upload");

upload?.elements.file.addEventListener("change", ({ target }) => {
  const tooLarge = target.files[0]?.size > Number(target.dataset.mostBytes);
  target.setCustomValidity(tooLarge ? "This file is larger than the limit. Split it." : "");
});
upload?.addEventListener("htmx:xhr:progress", ({ detail }) => {
  const bar = upload.querySelector("progress");
  bar.hidden = false;
  if (detail.total) bar.value = detail.loaded / detail.total;
});
upload?.addEventListener("htmx:afterRequest", () => {
  upload.querySelector("progress").hidden = true;
});
