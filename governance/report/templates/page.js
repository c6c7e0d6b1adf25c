// MLflow's frame does not follow a link to an anchor, so the script scrolls there.
const links = [...document.querySelectorAll("nav a")];
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const target = document.getElementById(link.getAttribute("href").slice(1));
    target.scrollIntoView();
    target.focus({ preventScroll: true });
  });
}

function markPlace() {
  const sections = [...document.querySelectorAll("main > section")];
  const reached = sections.findLast((section) => section.getBoundingClientRect().top < 120) ?? sections[0];
  for (const link of links) link.ariaCurrent = link.getAttribute("href") === `#${reached.id}` ? "true" : null;
}
addEventListener("scroll", markPlace, { passive: true });

// Paper cannot be clicked open.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
