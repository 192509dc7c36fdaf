// The browser's half of live.py. All HTML here was built, and escaped, by the server.

export default function (component) {
  const { data, parentElement } = component;
  if (data.feed) return connect(component);
  const part = parentElement.querySelector(".pg-part") ?? parentElement.appendChild(document.createElement("div"));
  part.className = "pg-part";
  part.id = `pg-${data.name}`;
  paint(part, data.pieces);
}

// A null piece has not changed.
function paint(part, pieces) {
  while (part.children.length > pieces.length) part.lastChild.remove();
  pieces.forEach((html, at) => {
    const piece = part.children[at] ?? part.appendChild(document.createElement("div"));
    if (html !== null && html !== piece.painted) piece.innerHTML = piece.painted = html;
  });
}

// Turns made faster than pages appear count from the last one asked for, so that none is lost.
function turn(link, place) {
  const last = window.pageglossTurn;
  if (last && performance.now() - last.at < 500) {
    const page = last.page + (link.rel === "next" ? 1 : -1);
    place.set("page", Math.min(Math.max(page, 1), link.dataset.pages));
  }
  window.pageglossTurn = { page: Number(place.get("page")), at: performance.now() };
}

function connect({ data, setTriggerValue }) {
  window.pageglossConnection?.abort();
  const connection = (window.pageglossConnection = new AbortController());
  const on = (name, listener) => document.addEventListener(name, listener, { signal: connection.signal });
  document.documentElement.lang = data.language === "zh" ? "zh-CN" : "en";

  // Replacing a link between press and release would swallow the click, so news waits for the release.
  let socket, pressed = false;
  const waiting = [];
  const apply = () => {
    for (const news of pressed ? [] : waiting.splice(0)) {
      if (news.stale) setTriggerValue("stale", true);
      for (const [name, pieces] of Object.entries(news.parts ?? {})) {
        const part = document.getElementById(`pg-${name}`);
        if (part) paint(part, pieces);
      }
    }
  };
  const listen = () => {
    socket?.close();
    if (document.hidden || connection.signal.aborted) return;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/live/${data.feed}`);
    socket.onmessage = (event) => {
      waiting.push(JSON.parse(event.data));
      apply();
    };
  };
  listen();
  on("visibilitychange", listen);
  connection.signal.addEventListener("abort", listen);
  on("pointerdown", (event) => (pressed = event.button === 0));
  for (const name of ["pointerup", "pointercancel"]) on(name, () => setTimeout(() => ((pressed = false), apply())));

  on("click", (event) => {
    const link = event.target.closest('a[href^="?"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const place = new URLSearchParams(link.getAttribute("href"));
    if (link.rel) turn(link, place);
    else window.pageglossTurn = null;
    setTriggerValue("visit", `?${place}`);
  });
  on("keydown", (event) => {
    const busy = event.target.closest("input, textarea, [role=slider], [role=tab], [role=radio], [role=dialog]");
    if (busy || event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
    if (direction) document.querySelector(`a[rel=${direction}]`)?.click();
  });
  return () => connection.abort();
}
