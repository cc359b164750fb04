// What every page has: the menu, the theme, buttons that copy, and printing in full.

function themeButton() {
  const root = document.documentElement;
  const toggle = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  };
  return html("button", { id: "theme", onclick: toggle }, "Light / dark");
}

function addMenu() {
  const links = [...document.querySelectorAll("section")].map((part) =>
    html("a", { href: `#${part.id}` }, part.querySelector("h2").textContent),
  );
  const top = html("a", { href: "#verdict" }, "Verdict");
  document.body.prepend(html("nav", {}, top, links, themeButton()));
}

// Where the clipboard is refused, the command is left selected.
async function copyCommand(button, code) {
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => button.replaceChildren("Copy"), 2000);
}

function addCopyButtons() {
  for (const code of document.querySelectorAll(".command code")) {
    const button = html("button", { onclick: () => copyCommand(button, code) }, "Copy");
    code.after(button);
  }
}

// Paper cannot be clicked, so what a reader would want to unfold is unfolded for it.
function unfoldForPrint() {
  const wanted = "#repeat details, .test:has(> summary .bad), .test:has(> summary .warn)";
  let unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded = [...document.querySelectorAll(wanted)].filter((details) => !details.open);
    for (const details of unfolded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of unfolded) details.open = false;
  });
}
