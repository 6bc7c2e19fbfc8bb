// The side panel: the chosen asset, the findings, the upstream chain and the notes.
const FINDINGS_PER_PAGE = 50;

function assetLink(name) {
  const link = element("button", { className: "link" }, ...breakable(name));
  link.dataset.goTo = name;
  return link;
}

function codeBlock(code) {
  const block = element("pre", { tabIndex: 0 }, element("code", {}, code));
  // The shared indentation is part of the text, and is only moved out of sight.
  block.firstChild.style.marginLeft = `-${Math.min(...code.split("\n").map((line) => line.search(/[^ ]|$/)))}ch`;
  const button = element("button", { className: "copy" }, "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(code);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(block);
      button.textContent = "Selected: now copy it";
    }
  };
  button.onblur = () => (button.textContent = "Copy");
  return element("div", { className: "code" }, button, block);
}

function card(finding) {
  const lines = finding.lines.map((line) => (typeof line === "string" ? element("p", {}, ...prose(line)) : codeBlock(line.code)));
  const heading = [assetLink(finding.asset), element("b", {}, finding.rule), element("small", {}, finding.place)];
  return withSeverity(element("article", { className: "finding" }, ...heading, ...lines), [finding]);
}

function drawFindings(findings, limit = FINDINGS_PER_PAGE) {
  const title = findings.length ? `Findings (${counted(findings.length)})` : "No findings";
  const more = element("button", { id: "more", className: "link", hidden: findings.length <= limit }, "Show more");
  more.onclick = () => {
    drawFindings(findings, limit + FINDINGS_PER_PAGE);
    byId("findings").querySelectorAll(".finding > .link")[limit].focus();
  };
  byId("findings").replaceChildren(element("h2", {}, title), element("div", {}, ...findings.slice(0, limit).map(card)), more);
}

function drawDetail(row) {
  byId("detail").hidden = byId("chain").hidden = !row;
  if (!row) return;
  const facts = [
    ["Condition", text(row.condition) && [element("code", {}, text(row.condition))]],
    ["Intended", text(row.intended) && [text(row.intended)]],
    ...row.tracks.map((track, index) => [data.columns[index].name, timesAndReason(track)]),
    ...row.tracks.map((track) => ["After the fix", text(track.after) && [text(track.after)]]),
  ].filter(([, values]) => values);
  const list = facts.flatMap(([term, values]) => [element("dt", {}, term), element("dd", {}, ...values)]);
  const back = element("button", { id: "back", className: "link" }, "All findings");
  byId("detail").replaceChildren(element("h2", {}, ...breakable(row.name)), element("dl", {}, ...list), back);
  const title = element("h2", {}, `Upstream chain on ${data.columns[0].name}`);
  byId("chain").replaceChildren(title, element("ol", {}, ...upstreamOf(row).map(chainStep)));
  byId("chain").lastChild.scrollTop = byId("chain").lastChild.scrollHeight;
}

function chainStep(row) {
  const [track] = row.tracks;
  const wait = element("p", {}, ...prose([text(track.wait), text(track.reason)].join(" ").trim()));
  return withSeverity(element("li", {}, assetLink(row.name), " ", element("b", {}, text(track.times)), wait), row.findings);
}

function noteSection([heading, items]) {
  const list = items.map((item) => element("li", {}, ...prose(item)));
  return element("section", { className: "notes" }, element("h2", {}, heading), element("ul", {}, ...list));
}
