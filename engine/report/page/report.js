// Shows the data that html.c writes. Users' text reaches the page only as text nodes and titles.
"use strict";

const PAGE_ROWS = 50;
const CHART_ROWS = 6;
const RESULTS = ["error", "deny", "warn", "dryrun", "exempt", "fixed"];
const TALLIES = ["Matched", "Passed", "Violating", "In error", "Skipped"];

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en-US");
const capital = (word) => word[0].toUpperCase() + word.slice(1);
const data = JSON.parse(byId("data").textContent);
const { summary } = data;

// What each field is called. Those that this report lacks have no name.
const NAMES = {
  group: summary.groupBy, since: summary.baseline && "age", result: "result", rule: summary.noun,
  namespace: "namespace", kind: "kind", workload: "workload", object: "object", message: "message",
};
const present = (...fields) => fields.filter((field) => NAMES[field]);
const MENUS = present("group", "since", "result", "rule", "namespace", "kind");
const FILTERS = [...MENUS, "workload"];
const CHARTS = present("group", "rule", "namespace", "workload");
const COLUMNS = present("result", "rule", "group", "namespace", "object", "message");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// The data.

const rules = data.rules.map(([kind, name, action, ...rest]) =>
  ({ kind, name, action, counts: rest.slice(0, 5), caveat: rest[5], description: rest[6], help: rest[7] }));
const namesakes = new Map();
for (const rule of rules) namesakes.set(rule.name, (namesakes.get(rule.name) || 0) + 1);
const exemptions = data.exemptions.map(([name, owner, reason, expires]) => ({ name, owner, reason, expires }));

// A fixed violation gives its rule's kind and name, since those come from the baseline.
function readFinding([which, result, object, message, fingerprint, since, details, exemption]) {
  const [namespace, kind, name, topKind, top, group, file, line, template] = object;
  const policy = Array.isArray(which) ? { kind: which[0], name: which[1] } : rules[which];
  const home = namespace && `${namespace}/`;
  return {
    result, message, fingerprint, since, details, policy, kind,
    exemption: exemptions[exemption],
    raw: { namespace, name, topKind, top, group, file, line, template },
    rule: namesakes.get(policy.name) > 1 ? `${policy.kind}/${policy.name}` : policy.name,
    group: group || "(none)",
    namespace: namespace || "(cluster)",
    object: `${kind} ${name}`,
    workload: top ? `${topKind} ${home}${top}` : `${kind} ${home}${name}`,
    words: `${message}\n${kind} ${home}${name}\n${topKind} ${top && home + top}`.toLowerCase(),
  };
}

const findings = data.findings.map(readFinding);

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

// The view is what the URL's fragment says: the filters, `search`, `sort` and `page`.

let view = new URLSearchParams();
let shown = [];
const orders = new Map();
const collator = new Intl.Collator("en", { numeric: true });
const chosen = (key) => view.get(key) || "";

// `sort` is a column, with a dash before it for descending. Only distinct values are collated, which is slow.
function inOrder(sort) {
  const field = sort.replace(/^-/, "");
  if (!COLUMNS.includes(field)) return findings;
  if (!orders.has(sort)) {
    const values = field === "result" ? RESULTS : [...new Set(findings.map((each) => each[field]))].sort(collator.compare);
    const ranks = new Map(values.map((value, rank) => [value, sort === field ? rank : -rank]));
    const ranked = findings.map((finding) => [ranks.get(finding[field]), finding]);
    orders.set(sort, ranked.sort((left, right) => left[0] - right[0]).map(([, finding]) => finding));
  }
  return orders.get(sort);
}

function change(values) {
  view.delete("page");
  for (const [key, value] of Object.entries(values)) {
    if (value) view.set(key, value);
    else view.delete(key);
  }
  draw();
  try {
    history.replaceState(null, "", `#${view}`);
  } catch {
    // A sandboxed frame has no history of its own, and the page works without it.
  }
}

// Drawing.

function drawTotals(fixedCount) {
  const counts = new Map(tally(shown, "result").map((group) => [group.value, group.total]));
  const card = (label, count, tone = "") =>
    element("div", count ? tone : "", element("strong", "", number(count)), element("small", "", label));
  const results = ["deny", "warn", "dryrun", "error", ...(exemptions.length ? ["exempt"] : [])];
  const changes = summary.baseline
    ? [card("new", shown.filter((each) => each.since === "new").length, "new"), card("fixed", fixedCount, "fixed")] : [];
  byId("totals").replaceChildren(card("findings", shown.length),
    card("workloads", new Set(shown.map((each) => each.workload)).size),
    ...results.map((result) => card(result, counts.get(result) || 0, result)), ...changes);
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
  const isChosen = chosen(field) === group.value;
  bar.title = group.value;
  bar.setAttribute("aria-pressed", isChosen);
  bar.addEventListener("click", () => change({ [field]: isChosen ? "" : group.value }));
  return bar;
}

function drawChart(field) {
  const groups = tally(shown, field);
  const rest = groups.length > CHART_ROWS ? `and ${number(groups.length - CHART_ROWS)} more` : !groups.length && "None";
  const chart = element("section", "", element("h2", "", `By ${NAMES[field]}`),
    ...groups.slice(0, CHART_ROWS).map((group) => drawBar(field, group, groups[0].total)), rest && element("small", "", rest));
  chart.id = `by-${field}`;
  return chart;
}

const notes = (...texts) => texts.filter(Boolean).map((text) => element("small", "", text));

function labelled(label, text) {
  const cell = element("td", "", text);
  cell.dataset.label = label;
  return cell;
}

function helpLink({ help }) {
  if (!/^https?:\/\//.test(help || "")) return null;
  const link = element("a", "", "How to fix it");
  Object.assign(link, { href: help, title: help, rel: "noreferrer" });
  return link;
}

function describeExemption({ exemption, result }) {
  if (!exemption) return "";
  const named = `${exemption.name} (${exemption.owner})`;
  return result === "exempt" ? `Exempt by ${named} until ${exemption.expires}` : `The exemption ${named} ended at ${exemption.expires}`;
}

function drawDetails({ policy, details, exemption, fingerprint, raw }) {
  const facts = [["Policy", `${policy.kind}/${policy.name}`], ["Description", policy.description], ["Details", details],
    ["Reason for the exemption", exemption?.reason], ["Template", raw.template], ["Fingerprint", fingerprint]];
  return element("details", "", element("summary", "", "Details"), element("dl", "",
    ...facts.filter(([, text]) => text).flatMap(([name, text]) => [element("dt", "", name), element("dd", "", text)])));
}

function drawFinding(finding) {
  const { raw } = finding;
  return element("tr", "",
    element("td", `result ${finding.result}`, finding.result, finding.since === "new" && element("mark", "", "new")),
    element("td", "rule", finding.rule, ...notes(finding.policy.kind)),
    NAMES.group && labelled(NAMES.group, finding.group),
    labelled("namespace", finding.namespace),
    element("td", "wide", finding.object,
      ...notes(raw.top && `${raw.topKind} ${raw.top}`, raw.file && raw.line ? `${raw.file}:${raw.line}` : raw.file)),
    element("td", "wide", element("div", "message", finding.message),
      ...notes(describeExemption(finding), helpLink(finding.policy)), drawDetails(finding)));
}

function currentPage() {
  return Math.max(1, Math.min(Math.trunc(Number(chosen("page"))) || 1, Math.ceil(shown.length / PAGE_ROWS)));
}

function drawFindings() {
  const first = (currentPage() - 1) * PAGE_ROWS;
  const page = shown.slice(first, first + PAGE_ROWS);
  byId("findings").tBodies[0].replaceChildren(...page.map(drawFinding));
  byId("range").textContent =
    page.length ? `${number(first + 1)} to ${number(first + page.length)} of ${number(shown.length)}` : "None";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_ROWS >= shown.length;
  byId("export").disabled = !shown.length;
}

function drawControls() {
  if (byId("search").value !== chosen("search")) byId("search").value = chosen("search");
  for (const field of MENUS) {
    // A link may name a team that has no findings now. It must then see none, and not everyone's.
    const menu = byId(field);
    menu.value = chosen(field);
    if (menu.selectedIndex < 0) menu.append(new Option(chosen(field), chosen(field), false, true));
  }
  byId("workload").hidden = !chosen("workload");
  byId("workload").textContent = `${chosen("workload")} \u00d7`;
  for (const heading of byId("findings").tHead.rows[0].cells) {
    const { field } = heading.dataset;
    if (chosen("sort") === field) heading.setAttribute("aria-sort", "ascending");
    else if (chosen("sort") === `-${field}`) heading.setAttribute("aria-sort", "descending");
    else heading.removeAttribute("aria-sort");
  }
}

function draw() {
  const words = chosen("search").toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = FILTERS.map((field) => [field, chosen(field)]).filter(([, value]) => value);
  const matching = inOrder(chosen("sort")).filter((finding) =>
    wanted.every(([field, value]) => finding[field] === value) && words.every((word) => finding.words.includes(word)));

  // What was fixed is counted, but listed only when it is asked for.
  const open = matching.filter((finding) => finding.result !== "fixed");
  shown = wanted.some(([field, value]) => ["since", "result"].includes(field) && value === "fixed") ? matching : open;
  drawControls();
  drawTotals(matching.length - open.length);
  byId("charts").replaceChildren(...CHARTS.map(drawChart));
  drawFindings();
}

function drawSummary() {
  const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
  byId("source").textContent =
    `${summary.source}, at ${summary.time}: ${count(summary.objects, "object")}, ${count(rules.length, summary.noun)}`;
  if (summary.baseline) {
    const { file, time, unchecked } = summary.baseline;
    byId("baseline").hidden = false;
    byId("baseline").textContent = `Compared with ${file}${time && `, of ${time}`}` +
      (unchecked ? `. This audit did not check ${number(unchecked)} of its violations.` : "");
  }
  const gaps = summary.gaps.map(({ subject, cause }) => `${subject}: ${cause}`);
  const errors = findings.filter((finding) => finding.result === "error").length;
  if (errors) gaps.push(`Reviews that could not be decided: ${number(errors)}. Their result is "error".`);
  for (const gap of gaps) byId("gaps").append(element("li", "", gap));
  byId("incomplete").hidden = !gaps.length;
}

function drawRules() {
  byId("rules-heading").textContent = `${capital(summary.noun)}s, over all objects`;
  byId("rules").tHead.rows[0].append(
    ...[capital(summary.noun), "Action", ...TALLIES, "Caveat"].map((name) => element("th", "", name)));
  for (const rule of rules) {
    byId("rules").tBodies[0].append(element("tr", "",
      element("td", "rule wide", rule.name, ...notes(rule.kind, rule.description, helpLink(rule))),
      element("td", `result ${rule.action}`, rule.action),
      ...rule.counts.map((count, index) => labelled(TALLIES[index].toLowerCase(), number(count))),
      element("td", "wide", rule.caveat)));
  }
}

// CSV, whose columns are named as those of `-o csv` are.

const isViolation = ({ result }) => ["deny", "warn", "dryrun"].includes(result);
const inForce = (finding) => finding.result === "exempt" ? finding.exemption : {};
const CSV = {
  result: (each) => isViolation(each) ? "violation" : each.result,
  action: (each) => isViolation(each) || each.result === "exempt" ? each.result : "",
  constraintKind: (each) => each.policy.kind,
  constraint: (each) => each.policy.name,
  kind: (each) => each.kind,
  namespace: (each) => each.raw.namespace,
  name: (each) => each.raw.name,
  message: (each) => each.message,
  details: (each) => each.details,
  file: (each) => each.raw.file,
  line: (each) => each.raw.file && each.raw.line,
  topOwnerKind: (each) => each.raw.topKind,
  topOwner: (each) => each.raw.top,
  group: (each) => each.raw.group,
  fingerprint: (each) => each.fingerprint,
  baseline: (each) => isViolation(each) && each.since,
  exemption: (each) => inForce(each).name,
  exemptionOwner: (each) => inForce(each).owner,
  exemptionExpires: (each) => inForce(each).expires,
  help: (each) => each.policy.help,
};

// A spreadsheet takes a cell that starts with an apostrophe for text.
function csvCell(value) {
  if (!value) return "";
  const text = String(value);
  const printable = text.replace(/[\x00-\x1f\x7f]/g, (control) =>
    ({ "\n": "\\n", "\r": "\\r", "\t": "\\t" })[control] || `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return `"${/^[\s\x00-\x1f]*[=+\-@]/.test(text) ? "'" : ""}${printable.replaceAll('"', '""')}"`;
}

function exportShown() {
  const readers = Object.values(CSV);
  const gaps = summary.gaps.map(({ subject, cause }) => ({ result: "gap", policy: {}, raw: { name: subject }, message: cause }));
  const rows = gaps.concat(shown).map((finding) => readers.map((read) => csvCell(read(finding))).join(","));
  // Without the byte order mark, Excel does not read UTF-8.
  const text = `\ufeff${[Object.keys(CSV).join(","), ...rows].join("\r\n")}\r\n`;
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = "portcullis-findings.csv";
  link.click();
  URL.revokeObjectURL(link.href);
}

function connectControls() {
  for (const menu of document.querySelectorAll("select")) menu.hidden = !MENUS.includes(menu.id);
  for (const field of MENUS) {
    const values = field === "since" ? ["new", "known", "fixed"] : tally(findings, field).map((group) => group.value).sort();
    byId(field).setAttribute("aria-label", capital(NAMES[field]));
    byId(field).append(new Option(field === "since" ? "New or known" : `Any ${NAMES[field]}`, ""));
    for (const value of values) byId(field).append(new Option(value, value));
    byId(field).addEventListener("change", () => change({ [field]: byId(field).value }));
  }
  for (const field of COLUMNS) {
    const button = element("button", "", capital(NAMES[field]));
    button.addEventListener("click", () => change({ sort: chosen("sort") === field ? `-${field}` : field }));
    byId("findings").tHead.rows[0].appendChild(element("th", "", button)).dataset.field = field;
  }
  const clicks = {
    workload: () => change({ workload: "" }),
    clear: () => change(Object.fromEntries([...view.keys()].map((key) => [key, ""]))),
    previous: () => change({ page: currentPage() - 1 }),
    next: () => change({ page: currentPage() + 1 }),
    export: exportShown,
  };
  for (const [id, listener] of Object.entries(clicks)) byId(id).addEventListener("click", listener);
  byId("search").addEventListener("input", () => change({ search: byId("search").value }));
}

function followAddress() {
  view = new URLSearchParams(location.hash.slice(1));
  draw();
}

drawSummary();
drawRules();
connectControls();
addEventListener("hashchange", followAddress);
followAddress();
