// Runs in every frame before the page's own scripts. Reads text exactly as it is laid out, and works with editors.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { parent, childrenOf, focused } = sidekick;
  // A code editor draws only the lines in view, so its text has to be asked for.
  const CODE_EDITORS = {
    ".CodeMirror": (root) => root.CodeMirror?.getValue(),
    ".cm-editor": (root) => [root.querySelector(".cm-content")].map((one) => (one?.cmTile ?? one?.cmView)?.view?.state.doc.toString())[0],
    ".monaco-editor": (root) => window.monaco?.editor?.getEditors?.().find((one) => one.getDomNode() === root)?.getValue({ lineEnding: "\n" }),
    ".ace_editor": (root) => root.env?.editor?.getValue(),
  };
  const CODE_EDITOR = Object.keys(CODE_EDITORS).join();
  const TYPED = /^(text|textarea|search|email|url|tel|password|number)$/;

  // The text under `root`, with the place of each run of it in the document.
  function layOut(root, isLeftOut = () => false) {
    const runs = [];
    let [text, isInLine, space] = ["", false, null];
    const add = (words, node, offset) => {
      runs.push({ at: text.length, length: words.length, node, offset });
      [text, isInLine, space] = [text + words, !words.endsWith("\n"), null];
    };
    const endLine = () => ([text, isInLine, space] = [isInLine ? `${text}\n` : text, false, null]);
    function addText(node, style) {
      const keepsSpaces = style.whiteSpaceCollapse !== "collapse";
      for (const { 0: words, index } of node.data.matchAll(keepsSpaces ? /[^\ufeff\u200b]+/g : /[ \t\r\n]+|[^ \t\r\n\ufeff\u200b]+/g)) {
        if (!keepsSpaces && /^[ \t\r\n]/.test(words)) space ??= isInLine ? [node, index] : null;
        else {
          if (space) add(" ", ...space);
          add(words.replaceAll("\u00a0", " "), node, index);
        }
      }
    }
    function visit(element) {
      const style = getComputedStyle(element);
      if (style.display === "none" || element.matches("textarea, select") || isLeftOut(element, style)) return;
      if (element.localName === "br") {
        add("", element, 0);
        return endLine();
      }
      const isBlock = !/^(inline|contents)/.test(style.display) && style.position !== "absolute";
      if (isBlock) endLine();
      for (const child of childrenOf(element)) {
        if (child.nodeType === Node.ELEMENT_NODE) visit(child);
        else if (child.nodeType === Node.TEXT_NODE && style.visibility === "visible") addText(child, style);
      }
      if (isBlock) endLine();
    }
    visit(root);
    text = text.replace(/\n$/, "");

    function rangeOf(start, end) {
      const inText = (run, index) => [run.node, run.offset + Math.min(index - run.at, run.length)];
      const atBreak = ({ node }) => [node.parentNode, [...node.parentNode.childNodes].indexOf(node)];
      const place = (run, index) => (!run ? [root, 0] : run.length ? inText(run, index) : atBreak(run));
      const before = (index) => runs.find(({ at, length }) => at < index && index <= at + length);
      const from = (index) => runs.findLast(({ at }) => at <= index);
      const range = document.createRange();
      range.setEnd(...place(before(end) ?? from(end), end));
      if (start < end) range.setStart(...place(from(start), start));
      else range.collapse(false);
      return range;
    }
    return { text, rangeOf };
  }

  function drawnLines(root) {
    const lines = [...root.querySelectorAll(".view-line, .cm-line, .CodeMirror-line, .ace_line")];
    const top = (line) => line.getBoundingClientRect().top;
    return lines.sort((a, b) => top(a) - top(b)).map((line) => line.textContent.replaceAll("\u00a0", " ")).join("\n");
  }

  // The editor that this element is the whole of, with the field that takes its keys.
  function editorOf(root) {
    if (root.isContentEditable) {
      return parent(root)?.isContentEditable && root !== document.body ? null : { kind: "rich", field: root, read: () => layOut(root).text };
    }
    const field = root.matches(CODE_EDITOR) && root.querySelector(".native-edit-context, .cm-content, .CodeMirror-code[contenteditable=true], textarea");
    if (!field) return null;
    const asked = Object.entries(CODE_EDITORS).find(([selector]) => root.matches(selector))[1](root);
    return { kind: "code", field, isPartial: asked === undefined, read: () => asked ?? drawnLines(root) };
  }

  // The editor that this element is a part of.
  function editorAt(element) {
    const code = element.closest(CODE_EDITOR);
    if (code && !element.matches("input")) return editorOf(code);
    while (element?.isContentEditable && !editorOf(element)) element = parent(element);
    return element?.isContentEditable ? editorOf(element) : null;
  }

  // How text gets into a field. A "relay" is too small to show text, and only passes keys on, as a terminal's does.
  function kindOf(field) {
    if (editorAt(field)) return editorAt(field).kind;
    if (!field.matches("input, textarea")) return sidekick.roleOf(field) === "slider" ? "slider" : "";
    if (!TYPED.test(field.type)) return field.type === "range" ? "slider" : /^(date|time|month|week|color)/.test(field.type) ? "picked" : "";
    const isUnseen = field.offsetHeight < 12 || !sidekick.isInView(field) || getComputedStyle(field).opacity === "0";
    return isUnseen && field.localName === "textarea" ? "relay" : "plain";
  }

  // With no `end`, all of it.
  function select(field, start, end) {
    if (field.isContentEditable) {
      if (end === undefined) return getSelection().selectAllChildren(field);
      const range = layOut(field).rangeOf(start, end);
      return getSelection().setBaseAndExtent(range.startContainer, range.startOffset, range.endContainer, range.endOffset);
    }
    return end === undefined ? field.select() : field.setSelectionRange(start, end);
  }

  // The page gets the event that it expects, but the system's clipboard is never touched.
  function sendClipboardEvent(field, type, text = "") {
    const clipboardData = new DataTransfer();
    if (text) clipboardData.setData("text/plain", text);
    const isHandled = !field.dispatchEvent(new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true }));
    return { isHandled, text: clipboardData.getData("text/plain") };
  }

  // Nothing of a secret field, since a part of its value would escape the mask.
  const selected = () => (sidekick.mark(focused()) ? "" : getSelection().toString());
  const copy = (field) => (sidekick.mark(field) ? "" : sendClipboardEvent(field, "copy").text || selected()).replaceAll("\r\n", "\n");
  const paste = (field, text) => sendClipboardEvent(field, "paste", text).isHandled;

  Object.assign(sidekick, {
    layOut, editorOf, editorAt, kindOf, select, selected, copy, paste,
    fieldOf: (target) => sidekick.controlOf(target) ?? editorAt(target)?.field ?? target,
  });
})();
