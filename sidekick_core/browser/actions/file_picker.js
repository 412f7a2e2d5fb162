// Runs in every frame before the page's own scripts. Playwright can answer only the chooser of a file input, so the
// newer way to ask for a file goes through one. The page may read the file, and not write to it.
(() => {
  if (!window.showOpenFilePicker) return;
  const permission = async ({ mode } = {}) => (mode === "readwrite" ? "denied" : "granted");
  const handleOf = (file) => ({
    kind: "file",
    name: file.name,
    getFile: async () => file,
    isSameEntry: async (other) => (await other.getFile()) === file,
    queryPermission: permission,
    requestPermission: permission,
    createWritable: () => Promise.reject(new DOMException("The file is read-only.", "NotAllowedError")),
  });

  window.showOpenFilePicker = ({ multiple = false } = {}) =>
    new Promise((resolve, reject) => {
      const input = Object.assign(document.createElement("input"), { type: "file", multiple });
      input.onchange = () => resolve([...input.files].map(handleOf));
      input.oncancel = () => reject(new DOMException("The user aborted a request.", "AbortError"));
      input.click();
    });
})();
