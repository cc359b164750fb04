// Making elements. Data goes in only as text nodes and attributes, never as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function section(id, title, lead, ...children) {
  const heading = [html("h2", {}, title), html("p", { class: "lead" }, lead)];
  return html("section", { id }, heading, ...children);
}

function card(title, remark, ...children) {
  const caption = html("figcaption", {}, title, html("span", { class: "aside" }, remark));
  return html("figure", { class: "card" }, caption, ...children);
}

function aside(text) {
  return html("p", { class: "aside" }, text);
}

// The first `words` columns are text, and the rest are figures.
function table(headings, rows, words = 1) {
  const line = (tag) => (cells) =>
    html(
      "tr",
      {},
      cells.map((cell, i) => html(tag, { class: i < words ? "" : "figure" }, cell)),
    );
  const head = html("thead", {}, line("th")(headings));
  return html("div", { class: "scroll" }, html("table", {}, head, rows.map(line("td"))));
}

// Each entry is a class that has a colour, and what the colour means.
function key(entries) {
  const item = ([tone, meaning]) => html("span", { class: tone }, html("i"), meaning);
  return html("div", { class: "key" }, entries.map(item));
}

// Buttons of which one is pressed, above what `draw` makes of that choice.
function chooser(names, draw) {
  const place = html("div");
  const choose = (chosen) => {
    buttons.forEach((button, i) => {
      button.setAttribute("aria-pressed", i === chosen);
    });
    place.replaceChildren(draw(chosen));
  };
  const buttons = names.map((name, i) => html("button", { onclick: () => choose(i) }, name));
  choose(0);
  return [names.length > 1 && html("div", { class: "choices" }, buttons), place];
}

const tip = html("div", { id: "tip", role: "tooltip", hidden: "" });

function showTip(event, lines) {
  tip.replaceChildren(...lines.filter(Boolean).map((line) => html("div", {}, line)));
  tip.hidden = false;
  const beside = (at, size, room) => Math.max(0, at + 14 + size < room ? at + 14 : at - 14 - size);
  tip.style.left = "0";
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth)}px`;
}

function hideTip() {
  tip.hidden = true;
}

// Attributes that show the lines that `describe` makes of the pointer's event.
function hover(describe) {
  return { onpointermove: (event) => showTip(event, describe(event)), onpointerleave: hideTip };
}
