// Runs in every frame before the page's own scripts, and in every worker. Tells the companion what no network event does.
// It speaks through the console, which adds nothing to the page and is heard even as the page is left.
(() => {
  if (WebSocket[Symbol.for("sidekick")]) return;
  WebSocket[Symbol.for("sidekick")] = true;
  const say = console.debug;
  addEventListener("input", (event) => event.composedPath()[0].matches?.("[type=password], [autocomplete~=one-time-code]") && say("sidekick: password"), true);
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(type, ({ isTrusted, key = "Enter" }) => isTrusted && say("sidekick: input", Date.now(), key === "Enter"), true);
  }

  // The browser cannot pause a socket's messages as it does requests, so each waits here for the companion's word.
  const turns = new WeakMap();
  const inTurn = (socket, work) => turns.set(socket, Promise.resolve(turns.get(socket)).then(work).catch(() => {}));
  const copyOf = (data) => (ArrayBuffer.isView(data) ? data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength) : (data instanceof ArrayBuffer ? data.slice() : data));
  const textOf = (data) => (data instanceof ArrayBuffer ? new TextDecoder().decode(data.slice(0, 4000)) : String(data).slice(0, 4000));

  WebSocket.prototype.send = new Proxy(WebSocket.prototype.send, {
    apply(send, socket, [given]) {
      if (socket.readyState !== WebSocket.OPEN) return send.call(socket, given);
      const data = copyOf(given);
      const mayGo = new Promise((decide) => say("sidekick: socket", { url: socket.url, origin, body: textOf(data), decide }));
      inTurn(socket, async () => (await mayGo) && send.call(socket, data));
    },
  });
  WebSocket.prototype.close = new Proxy(WebSocket.prototype.close, {
    apply: (close, socket, values) => void inTurn(socket, () => close.apply(socket, values)),
  });
})();
