// Shows the data that html.c writes. Users' text reaches the page only through textContent and title.
"use strict";

const PAGE_ROWS = 50;
const CHART_ROWS = 8;
const RESULTS = ["deny", "warn", "dryrun", "error"];
const FILTERS = ["result", "constraint", "namespace", "kind"];

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en-US");
const data = JSON.parse(byId("data").textContent);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const constraints = data.constraints.map(([kind, name, action, ...rest]) =>
  ({ kind, name, action, counts: rest.slice(0, 5), caveat: rest[5] }));
for (const constraint of constraints) {
  const shared = constraints.some((other) => other !== constraint && other.name === constraint.name);
  constraint.label = shared ? `${constraint.kind}/${constraint.name}` : constraint.name;
}

function readFinding([index, action, namespace, kind, name, ownerKind, owner, file, line, message], isError) {
  const finding = {
    result: isError ? "error" : action,
    constraint: constraints[index].label,
    template: constraints[index].kind,
    namespace: namespace || "(cluster)",
    kind,
    name,
    owner: owner && `${ownerKind} ${owner}`,
    place: file && `${file}:${line}`,
    message,
  };
  finding.words = Object.values(finding).join("\n").toLowerCase();
  return finding;
}

const findings = data.errors.map((row) => readFinding(row, true))
  .concat(data.violations.map((row) => readFinding(row, false)));
let shown = findings;
let first = 0;

// The values of one field, the commonest first, each with its count of each result.
function tally(list, field) {
  const groups = new Map();
  for (const finding of list) {
    let group = groups.get(finding[field]);
    if (!group) groups.set(finding[field], group = { value: finding[field], total: 0 });
    group.total++;
    group[finding.result] = (group[finding.result] || 0) + 1;
  }
  return [...groups.values()].sort((left, right) => right.total - left.total);
}

function drawBar(field, group, longest) {
  const track = element("span", "track");
  for (const result of RESULTS.filter((name) => group[name])) {
    const part = element("span", result);
    part.style.width = `${100 * group[result] / longest}%`;
    part.title = `${number(group[result])} ${result}`;
    track.append(part);
  }
  const bar = element("button", "bar", element("span", "", group.value), track, element("span", "", number(group.total)));
  bar.title = group.value;
  bar.addEventListener("click", () => {
    byId(field).value = byId(field).value === group.value ? "" : group.value;
    applyFilters();
  });
  return bar;
}

function drawChart(field) {
  const groups = tally(shown, field);
  const chart = byId(`by-${field}`);
  chart.replaceChildren(...groups.slice(0, CHART_ROWS).map((group) => drawBar(field, group, groups[0].total)));
  if (groups.length > CHART_ROWS) chart.append(element("small", "", `and ${number(groups.length - CHART_ROWS)} more`));
  if (!groups.length) chart.append(element("small", "", "None"));
}

function cellWithNotes(text, ...notes) {
  return element("td", "", text, ...notes.filter(Boolean).map((note) => element("small", "", note)));
}

function drawFindings() {
  const page = shown.slice(first, first + PAGE_ROWS);
  byId("findings").tBodies[0].replaceChildren(...page.map((finding) => element("tr", "",
    element("td", finding.result, finding.result),
    cellWithNotes(finding.constraint, finding.template),
    element("td", "", finding.namespace),
    cellWithNotes(`${finding.kind} ${finding.name}`, finding.owner, finding.place),
    element("td", "", element("div", "", finding.message)))));
  byId("range").textContent =
    page.length ? `${number(first + 1)} to ${number(first + page.length)} of ${number(shown.length)}` : "None";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_ROWS >= shown.length;
}

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = FILTERS.map((field) => [field, byId(field).value]).filter(([, value]) => value);
  shown = findings.filter((finding) =>
    chosen.every(([field, value]) => finding[field] === value) && words.every((word) => finding.words.includes(word)));
  first = 0;
  drawChart("constraint");
  drawChart("namespace");
  drawFindings();
}

function drawSummary() {
  byId("source").textContent = `${data.source}, at ${data.time}`;
  const gaps = data.gaps.map(([subject, cause]) => `${subject}: ${cause}`);
  if (data.errors.length) gaps.push(`Reviews that could not be decided: ${number(data.errors.length)}. They are listed first.`);
  for (const gap of gaps) byId("gaps").append(element("li", "", gap));
  byId("incomplete").hidden = !gaps.length;

  const counts = new Map(tally(findings, "result").map((group) => [group.value, group.total]));
  const card = (label, count, tone) =>
    element("div", count ? tone : "", element("strong", "", number(count)), element("small", "", label));
  byId("totals").append(card("objects", data.objects), card("constraints", constraints.length),
    ...RESULTS.map((result) => card(result, counts.get(result) || 0, result)));

  for (const constraint of constraints) {
    byId("constraints").tBodies[0].append(element("tr", "",
      cellWithNotes(constraint.name, constraint.kind),
      element("td", constraint.action, constraint.action),
      ...constraint.counts.map((count) => element("td", "", number(count))),
      element("td", "", constraint.caveat)));
  }
}

function connectControls() {
  for (const field of FILTERS) {
    byId(field).append(new Option(`Any ${field}`, ""));
    for (const value of tally(findings, field).map((group) => group.value).sort()) byId(field).append(new Option(value, value));
    byId(field).addEventListener("change", applyFilters);
  }
  byId("search").addEventListener("input", applyFilters);
  byId("clear").addEventListener("click", () => {
    for (const id of ["search", ...FILTERS]) byId(id).value = "";
    applyFilters();
  });
  for (const [id, step] of [["previous", -PAGE_ROWS], ["next", PAGE_ROWS]]) {
    byId(id).addEventListener("click", () => {
      first += step;
      drawFindings();
    });
  }
}

drawSummary();
connectControls();
applyFilters();
