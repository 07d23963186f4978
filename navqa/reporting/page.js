"use strict";
// All text goes into the page as text nodes, never as markup.
const { films, questions, card, notes, distributions } = JSON.parse(document.getElementById("data").textContent);
const CLIP_SECONDS = 32, PAGE = 50, STRIP = 10, STILLS = 4, TOP_SCORE = 5;
const EVIDENCE = { retrieved: "Retrieved", cited: "Cited", evidence: "True evidence" };
const SCORE_FILTERS = {
  "under 2": (q) => q.score !== null && q.score < 2,
  "2 to 3.5": (q) => q.score >= 2 && q.score < 3.5,
  "3.5 and up": (q) => q.score >= 3.5,
  declined: (q) => q.supported === false,
  unscored: (q) => q.score === null,
};
const byId = (id) => document.getElementById(id);
const player = byId("player"), filters = byId("filters").elements;
let film = null, stretch = [0, 0], shownAt = null, listed = [];

function make(tag, attributes = {}, ...children) {
  const element = Object.assign(document.createElement(tag), attributes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const percent = (share) => `${100 * share}%`;
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const picture = (index, alt = "") => make("img", { src: `data:image/jpeg;base64,${film.thumbnails[index]}`, alt });

function clock(seconds) {
  const [h, m, s] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (n) => String(n).padStart(2, "0");
  return h ? `${h}:${two(m)}:${two(s)}` : `${m}:${two(s)}`;
}

// The film

function showFilm(next, question) {
  if (film !== next) {
    film = next;
    byId("film-title").textContent = `${film.movie} · ${clock(film.duration)}`;
    player.pause();
    player.hidden = !film.video;
    if (film.video) player.src = film.video;
    byId("screen").hidden = !film.thumbnails;
    goTo([0, CLIP_SECONDS], false);
  }
  const storylines = film.titles.map((title, slot) => {
    const clips = film.slots.flatMap((own, clip) => (own === slot ? [clip * CLIP_SECONDS] : []));
    const spans = clips.map((start) => [start, Math.min(start + CLIP_SECONDS, film.duration), title]);
    return lane(title, spans, `oklch(68% 0.12 ${(60 + slot * 137.5) % 360})`);
  });
  const evidence = Object.entries(EVIDENCE)
    .filter(([kind]) => question?.[kind].length)
    .map(([kind, name]) => lane(name, question[kind], `var(--${kind})`, kind === "retrieved"));
  evidence[0]?.classList.add("first");
  byId("timeline").replaceChildren(...(film.thumbnails ? [strip()] : []), axis(), ...storylines, ...evidence);
}

const row = (name, kind, ...children) =>
  make("div", { className: "lane" }, make("span", { title: name }, name), make("div", { className: `track ${kind}` }, ...children));

function strip() {
  const count = Math.min(STRIP, film.thumbnails.length);
  return row("", "strip", Array.from({ length: count }, (_, n) => picture(Math.floor(((n + 0.5) * film.thumbnails.length) / count))));
}

function axis() {
  const step = [1, 5, 10, 30, 60, 120, 300, 600, 1200, 3600].find((s) => film.duration / s <= 8) ?? 21600;
  const ticks = Array.from({ length: Math.ceil((0.94 * film.duration) / step) }, (_, n) => n * step);
  return row("", "axis", ticks.map((at) => make("span", { style: `left:${percent(at / film.duration)}` }, clock(at))));
}

// One tab stop a lane; the arrow keys move along it.
function lane(name, spans, colour, ranked = false) {
  const buttons = spans
    .map((span, rank) => ({ span, rank }))
    .sort((a, b) => a.span[0] - b.span[0])
    .map(({ span, rank }, n) => {
      const label = `${name}${ranked ? ` #${rank + 1}` : ""}, ${clock(span[0])} to ${clock(span[1])}`;
      const place = `left:${percent(span[0] / film.duration)};width:calc(${percent((span[1] - span[0]) / film.duration)} - 1px)`;
      const style = `${place};--colour:${colour};opacity:${ranked ? 1 - (0.7 * rank) / spans.length : 1}`;
      return make("button", { type: "button", title: label, ariaLabel: label, style, tabIndex: n ? -1 : 0, onclick: () => goTo(span) });
    });
  const element = row(name, "", buttons);
  element.onkeydown = ({ key, target }) => ({ ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling })[key]?.focus();
  return element;
}

function goTo(span, play = true) {
  stretch = span;
  shownAt = null;
  showMoment(span[0]);
  showStills();
  if (player.hidden) return;
  player.currentTime = span[0];
  if (play) player.play().catch(() => {});
}

// Frames stand in where the browser cannot play the film.
function showStills() {
  byId("stills").hidden = !player.hidden || !film.thumbnails;
  if (byId("stills").hidden) return;
  const last = film.thumbnails.length - 1;
  const times = Array.from({ length: STILLS }, (_, n) => stretch[0] + ((n + 0.5) * (stretch[1] - stretch[0])) / STILLS);
  const indexes = new Set(times.map((at) => Math.min(last, Math.floor(at / film.step))));
  byId("stills").replaceChildren(...[...indexes].map((index) => picture(index, `The film near ${clock(index * film.step)}`)));
}

function showMoment(at) {
  byId("timeline").style.setProperty("--now", percent(Math.min(1, at / film.duration)));
  const clip = Math.floor(at / CLIP_SECONDS), start = clip * CLIP_SECONDS;
  if (clip === shownAt) return;
  shownAt = clip;
  const within = (cues) => cues.filter((cue) => cue[1] > start + 0.5 && cue[0] < start + CLIP_SECONDS).map((cue) => make("p", {}, cue[2]));
  const said = within(film.dialogue);
  const heading = [`${clock(start)} to ${clock(Math.min(film.duration, start + CLIP_SECONDS))}`, film.titles[film.slots[clip]]];
  byId("now").replaceChildren(
    make("h3", {}, heading.filter(Boolean).join(" · ")),
    ...within(film.descriptions),
    ...(said.length ? [make("h3", {}, "Dialogue"), make("div", { className: "soft" }, said)] : []),
  );
}

player.ontimeupdate = () => player.hidden || showMoment(player.currentTime);
player.onerror = player.onloadedmetadata = () => {
  player.hidden = Boolean(player.error) || !player.videoWidth;
  if (player.hidden) player.pause();
  showStills();
};

// The questions

function bar(name, share, value, range) {
  const marks = [make("i", { style: `width:${percent(share)}` }), range && make("i", { style: `left:${range[0]}%;width:${range[1] - range[0]}%` })];
  return make("div", { className: "bar" }, make("span", {}, name), make("span", { className: "gauge" }, marks), make("span", {}, value));
}

function moments(question, kind) {
  const visit = (span) => {
    showFilm(films[question.film], question);
    goTo(span);
    byId("stage").scrollIntoView({ block: "nearest" });
  };
  return question[kind].map((span) =>
    make("button", { type: "button", className: `moment ${kind}`, style: `--colour:var(--${kind})`, onclick: () => visit(span) },
      make("b", {}, clock(span[0])), make("span", {}, span[2] || `to ${clock(span[1])}`)));
}

function questionBody(question) {
  const part = (title, ...content) => (content.flat().some(Boolean) ? [make("h3", {}, title), ...content.flat()] : []);
  const text = (words, className = "") => words && make("p", { className }, words);
  const scores = Object.entries(question.scores ?? {}).flatMap(([name, score]) =>
    score === null ? [] : [bar(name, score / TOP_SCORE, score.toFixed(1)), make("small", {}, question.reasons?.[name])]);
  return make("div", { className: "body" },
    part("Failed", text(question.error, "warn")),
    part(question.supported === false ? "Declined" : "Answer", text(question.prediction)),
    part(EVIDENCE.cited, moments(question, "cited")),
    part("Reference", text(question.answer)),
    part(EVIDENCE.evidence, moments(question, "evidence")),
    part("Scores, of 5", scores));
}

function questionCard(question) {
  const labels = [films.length > 1 && question.movie, question.reasoning_type, question.distance, question.supported === false && "declined"];
  const verdict = question.error ? "failed" : question.score?.toFixed(1);
  const summary = make("summary", {},
    make("span", {}, make("b", {}, question.question), make("small", {}, labels.filter(Boolean).join(" · "))),
    make("span", { className: `score ${question.error || question.score < 2 ? "warn" : ""}` }, verdict));
  const details = make("details", { name: "question" }, summary);
  details.ontoggle = () => {
    if (!details.open) return;
    if (details.children.length === 1) details.append(questionBody(question));
    showFilm(films[question.film], question);
  };
  return details;
}

function showMore() {
  const shown = byId("questions").children.length;
  byId("questions").append(...listed.slice(shown, shown + PAGE).map(questionCard));
  byId("more").hidden = shown + PAGE >= listed.length;
}

function applyFilters() {
  const matches = (question, name) => !filters[name].value || String(question[name]) === filters[name].value;
  const inBand = SCORE_FILTERS[filters.score.value] ?? (() => true);
  listed = questions.filter((one) => ["film", "reasoning_type", "distance"].every((name) => matches(one, name)) && inBand(one));
  byId("count").textContent = `${listed.length < questions.length ? `${listed.length} of ` : ""}${counted(questions.length, "question")}`;
  byId("questions").replaceChildren();
  showMore();
  showFilm(films[filters.film.value || (listed[0]?.film ?? 0)]);
  if (listed.length) byId("questions").firstChild.open = true;
}

function offer(name, options) {
  filters[name].append(make("option", { value: "" }, "all"), ...options.map(([value, label]) => make("option", { value }, label)));
  filters[name].parentElement.hidden = options.length < 2;
}

// The figures

function showFigures() {
  const figure = (caption, content, className = "") => make("figure", { className }, make("figcaption", {}, caption), content);
  const estimates = (cells) => Object.entries(cells).filter(([, cell]) => cell.mean !== null).map(([name, cell]) =>
    Object.assign(bar(name, cell.mean / 100, `${cell.thin ? "~" : ""}${cell.mean.toFixed(1)}`, cell.low !== null && [cell.low, cell.high]), { title: `n = ${cell.n}` }));
  const said = [...notes];
  if (card) said.unshift(`Judge: ${card.judges.join(" and ")}. Mean × 20; lines are 95% intervals by ${card.resampled_by}; ~ marks few questions.`);
  const remarks = said.map((note) => make("p", { className: "soft" }, note));
  const scored = card ? [
    figure("Scorecard", [...estimates({ average: card.average }), ...remarks], "wide"),
    ...Object.entries(card.by_distance).map(([group, cells]) => figure(`Distance: ${group}`, estimates(cells))),
    ...(Object.keys(card.by_type).length ? [figure("Score by reasoning type", estimates(card.by_type))] : []),
  ] : remarks.length ? [figure("Evidence found", remarks, "wide")] : [];
  const counts = Object.entries(distributions).map(([title, tally]) =>
    figure(`Questions by ${title.toLowerCase()}`, Object.entries(tally).map(([name, n]) => bar(name, n / Math.max(...Object.values(tally)), n))));
  byId("figures").replaceChildren(...scored, ...counts);
}

byId("summary").textContent = [counted(films.length, "film"), questions.length && counted(questions.length, "question"),
  card && `average ${card.average.mean.toFixed(1)} of 100`].filter(Boolean).join(" · ");
offer("film", films.map((one, index) => [index, one.movie]));
for (const name of ["reasoning_type", "distance"]) {
  offer(name, [...new Set(questions.map((one) => one[name]).filter(Boolean))].map((value) => [value, value]));
}
offer("score", questions.some((one) => one.prediction) ? Object.keys(SCORE_FILTERS).map((band) => [band, band]) : []);
byId("asked").hidden = !questions.length;
document.querySelector("main").classList.toggle("alone", !questions.length);
byId("filters").onchange = applyFilters;
byId("more").onclick = showMore;
applyFilters();
showFigures();
