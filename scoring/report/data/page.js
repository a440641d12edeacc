// Ties the page together: sorting, links, each vessel's drawings when it comes into view, and printing.

const DAY_S = 86400;
const DRAWN_AHEAD = 30;

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const collator = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const numeric = "sort" in rows[0].cells[column].dataset;
      const key = (row) => row.cells[column].dataset.sort ?? row.cells[column].textContent.trim().replace(/^–$/, "");
      // Empty cells go last, either way.
      const order = (a, b) => (!a || !b ? !a - !b : sign * (numeric ? a - b : collator.compare(a, b)));
      table.tBodies[0].append(...[...rows].sort((a, b) => order(key(a), key(b))));
    });
  });
}

class Card {
  constructor(card) {
    const vessel = drawing.vessels[card.dataset.index];
    const hulls = hullsOf(vessel);
    const readout = card.querySelector(".readout");
    Object.assign(this, { card, vessel, hulls, readout, hint: readout.textContent, chosen: null });
    this.first = Math.min(...hulls.map(({ time }) => time[0]));
    this.last = Math.max(...hulls.map(({ time }) => time.at(-1)), ...vessel.silences.map(({ start, end, kind }) => (kind === "innocent" ? start : end)));
    const choose = (index) => this.choose(index);
    this.map = new TrackMap(card.querySelector(".map"), vessel, hulls, choose);
    const on = { choose, zoom: (from, to) => this.zoom(from, to), point: (time) => this.point(time) };
    this.timeline = new Timeline(card.querySelector(".timeline"), vessel, hulls, on);

    card.addEventListener("click", ({ target }) => {
      const { silence, from, to } = target.closest("[data-silence], [data-from]")?.dataset ?? {};
      if (silence) this.choose(Number(silence));
      else if (from) this.around(Number(from), Number(to), null);
      else if (target.closest(".whole-track")) this.show(this.first, this.last, this.chosen);
      if (target.closest("tr[data-silence]")) card.querySelector(".sheet").scrollIntoView({ block: "nearest" });
    });
    const [inSight] = [...vessel.inSight].sort((a, b) => b.score - a.score);
    const strongest = vessel.silences[vessel.strongest];
    if (inSight && !(strongest?.score > inSight.score)) this.around(inSight.start, inSight.end, null);
    else if (strongest) this.choose(vessel.strongest);
    else this.show(this.first, this.last, null);
  }

  choose(index) {
    const { start, end } = this.vessel.silences[index];
    this.around(start, end, index);
  }

  // A short track is always shown whole, and a long one for some days on either side.
  around(start, end, chosen) {
    const margin = this.last - this.first < 10 * DAY_S ? Infinity : 4 * DAY_S;
    this.show(Math.max(start - margin, this.first), Math.max(Math.min(end + margin, this.last), end), chosen);
  }

  zoom(from, to) {
    const silence = this.vessel.silences[this.chosen];
    this.show(from, Math.max(to, from + 600), silence && silence.start <= to && silence.end >= from ? this.chosen : null);
  }

  show(from, to, chosen) {
    this.chosen = chosen;
    this.map.show(from, to, chosen);
    this.timeline.show(from, to, chosen);
    this.card.querySelector(".whole-track").disabled = from <= this.first && to >= this.last;
    for (const item of this.card.querySelectorAll("[data-silence]")) {
      item.setAttribute("aria-current", Number(item.dataset.silence) === chosen);
    }
    for (const about of this.card.querySelectorAll("[data-about]")) about.hidden = Number(about.dataset.about) !== chosen;
    const [list, current] = [".incidents", ".incidents [aria-current=true]"].map((query) => this.card.querySelector(query));
    if (current) list.scrollTop = Math.min(current.offsetTop, Math.max(list.scrollTop, current.offsetTop + current.offsetHeight - list.clientHeight));
  }

  // Show the position that was heard nearest to a time.
  point(time) {
    let best = null;
    for (const hull of time === null ? [] : this.hulls) {
      hull.time.forEach((heard, k) => {
        if (!best || Math.abs(heard - time) < best.apart) best = { hull, k, apart: Math.abs(heard - time) };
      });
    }
    const { hull, k } = best ?? {};
    this.map.point(hull?.places[k]);
    const facts = hull && [`${timeText(hull.time[k])} UTC`, positionText(hull.places[k]), `${hull.speed[k] ?? "?"} kn`];
    this.readout.textContent = facts?.join(" · ") ?? this.hint;
  }

  refit() {
    if (!this.card.open) return;
    this.map.refit();
    this.timeline.refit();
  }
}

const cards = new Map();
function draw(card) {
  if (cards.has(card)) cards.get(card).refit();
  else if (card.open) cards.set(card, new Card(card));
}

function follow(hash) {
  const card = document.getElementById(hash.slice(1));
  if (!card?.matches(".vessel")) return;
  card.open = true;
  draw(card);
  card.scrollIntoView();
}

const refitOverview = drawOverview(document.getElementById("overview"), (index) => follow((location.hash = `#vessel-${index}`)));
const inView = new IntersectionObserver(
  (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && !cards.has(target) && draw(target)),
  { rootMargin: "400px" },
);
for (const card of document.querySelectorAll(".vessel")) {
  inView.observe(card);
  card.querySelector("summary").addEventListener("click", () => setTimeout(() => draw(card)));
}
// The first ones are drawn ahead, one at a time so that the page answers meanwhile.
(function drawAhead([card, ...rest]) {
  if (card && !cards.has(card)) draw(card);
  if (rest.length) setTimeout(drawAhead, 30, rest);
})([...document.querySelectorAll(".vessel[open]")].slice(0, DRAWN_AHEAD));
document.querySelectorAll("table.sortable").forEach(makeSortable);
document.addEventListener("click", ({ target }) => follow(target.closest("a.name")?.hash ?? ""));
addEventListener("hashchange", () => follow(location.hash));
follow(location.hash);

function refitAll() {
  refitOverview();
  cards.forEach((card) => card.refit());
}

// Maps are laid out by script, which does not run during printing. So the page takes the paper's width first.
addEventListener("beforeprint", () => {
  document.documentElement.classList.add("paper");
  document.querySelectorAll(".vessel").forEach(draw);
  refitOverview();
});
addEventListener("afterprint", () => {
  document.documentElement.classList.remove("paper");
  refitAll();
});
addEventListener("resize", () => cards.forEach(({ card, timeline }) => card.open && timeline.refit()));
