// An environment as a picture. Each network is a rail from which hang the nodes that join it first. A further
// link leaves its node's underside, and reaches the other rail by a lane on the right, so no wire crosses a node.

import { svg } from "./dom.js";
import { count, tone } from "./words.js";

const CARD = { width: 196, height: 38, gap: 16, drop: 22 };
const [PADDING, LINE, LANE, BAND_GAP, COLUMNS, HUES] = [18, 18, 12, 16, 5, 6];
/** More copies of one node than this are drawn as one card. */
const MOST_COPIES = 10;
const MOST_RULES = 4;
/** The letters that fit on a card beside its state's word, and without that. */
const [SHORT_NAME, LONG_NAME] = [12, 19];

/** Copies differ only in the ends of their names. */
const shortened = (name, length) => (name.length > length ? `${clipped(name, length - 4)}${name.slice(-4)}` : name);
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/**
 * A network is `{name, href, cidr, rules, sources}`, where `sources` are the networks that it lets in.
 * A node is `{name, group, href, state, services, links: [{network, address, down}]}`.
 */
export function topology(networks, nodes) {
  const cards = [...Map.groupBy(nodes, (node) => node.group)].flatMap(merged);
  const homes = Map.groupBy(cards, (card) => networks.find((it) => it.name === card.links[0]?.network));
  const bands = [...networks, ...(homes.has(undefined) ? [undefined] : [])].map((network, index) => ({
    network,
    cards: homes.get(network) ?? [],
    hue: network ? `hue-${index % HUES}` : "hue-none",
  }));
  const named = new Map(bands.map((band) => [band.network?.name, band]));
  const further = (card) => card.links.slice(1).filter((link) => named.has(link.network));
  const lanes = [...new Set(cards.flatMap(further).map((link) => link.network))];
  const passages = bands.flatMap((to) => (to.network?.sources ?? []).map((from) => [named.get(from), to]));
  const crossings = passages.filter(([from, to]) => from && from !== to);

  const columns = Math.min(COLUMNS, Math.max(2, ...bands.map((band) => band.cards.length)));
  const left = crossings.length ? 16 + LANE * Math.min(crossings.length, 8) : 1;
  const right = left + 2 * PADDING + columns * (CARD.width + CARD.gap);
  const height = bands.reduce((top, band) => place(band, { top, left, columns, further }) + BAND_GAP, 1) - BAND_GAP + 1;
  const width = right + LANE * lanes.length + (lanes.length ? LANE : 1);

  const wires = bands
    .flatMap((band) => band.rows)
    .flatMap((row) =>
      row.cards.flatMap((card) =>
        further(card).map((link, index) => {
          const [target, lane] = [named.get(link.network), right + LANE * (lanes.indexOf(link.network) + 1)];
          const [x, y] = [card.x + CARD.width / 2 + LANE * index, card.y + card.height];
          const gutter = row.bottom + 8 * (row.reached.indexOf(link.network) + 1);
          const d = `M${x} ${y}V${gutter}H${lane}V${target.rows[0].rail}H${right - PADDING}`;
          return svg("path.wire", { class: `${target.hue} ${link.down ? "cut" : ""}`, d });
        }),
      ),
    );
  const arrows = crossings.map(([from, to], index) => {
    const [lane, start, end] = [left - 10 - LANE * ((index % 8) + 1), from.top + 36, to.top + 20];
    const d = `M${left} ${start}H${lane}V${end}H${left - 2}`;
    return svg("g.passage", svg("path.line", { d }), svg("path.tip", { d: `M${left} ${end}l-8 -4.5v9z` }));
  });
  const label = `${count(nodes.length, "node")} on ${count(networks.length, "network")}`;
  return svg(
    "svg.topology",
    { viewBox: `0 0 ${width} ${height}`, width, role: "group", "aria-label": label },
    svg(
      "g",
      bands.map((band) => ground(band, left, right)),
    ),
    svg("g", wires, arrows),
    svg(
      "g",
      bands.flatMap((band) => band.cards.map((card) => drawn(card, band))),
    ),
  );
}

function merged([group, copies]) {
  if (copies.length <= MOST_COPIES) return copies;
  const ready = copies.filter((copy) => copy.state === "ready").length;
  const worst = copies.find((copy) => copy.state !== "ready") ?? copies[0];
  const links = worst.links.map(({ network }) => ({ network }));
  return [{ ...worst, links, name: `${group} × ${copies.length}`, services: `${ready} ready` }];
}

/** Gives a band, its rows and its cards their places, and returns where it ends. */
function place(band, { top, left, columns, further }) {
  const rules = band.network?.rules ?? [];
  band.rules = rules.length > MOST_RULES ? [...rules.slice(0, MOST_RULES - 1), "and more"] : rules;
  [band.top, band.rows] = [top, []];
  let y = top + 42 + LINE * band.rules.length;
  for (let first = 0; first === 0 || first < band.cards.length; first += columns) {
    const cards = band.cards.slice(first, first + columns);
    for (const [column, card] of cards.entries()) {
      card.x = left + PADDING + CARD.gap + column * (CARD.width + CARD.gap);
      card.y = y + (band.network ? CARD.drop : 0);
      card.height = CARD.height + LINE * (card.links.length + (card.services ? 1 : 0));
    }
    const bottom = Math.max(y, ...cards.map((card) => card.y + card.height));
    const reached = [...new Set(cards.flatMap(further).map((link) => link.network))];
    band.rows.push({ rail: y, cards, bottom, reached });
    y = bottom + 8 * reached.length + PADDING;
  }
  return (band.bottom = y);
}

function ground({ network, hue, top, bottom, rows, rules }, left, right) {
  const x = left + PADDING;
  const rails = rows.map((row) => `M${x} ${row.rail}H${right - PADDING}`).join("");
  const title = svg(
    "text.name",
    { x, y: top + 26 },
    network?.name ?? "On no network",
    svg("tspan.dim", { dx: 10 }, network?.cidr),
  );
  return svg(
    "g.band",
    { key: network?.name, class: hue },
    svg("rect", { x: left, y: top, width: right - left, height: bottom - top, rx: 10 }),
    network ? svg("a", { href: network.href }, title) : title,
    rules.map((rule, index) => svg("text.dim", { x, y: top + 45 + LINE * index }, clipped(rule, 60))),
    network && svg("path.wire.rail", { d: `${rails}M${x} ${rows[0].rail}V${rows.at(-1).rail}` }),
  );
}

function drawn({ name, href, state, services, links, x, y, height }, band) {
  const line = (selector, index, text) =>
    svg(selector, { x: x + 14, y: y + 43 + LINE * index }, clipped(text ?? "", 25));
  const hasWord = state !== "ready" || name.length <= SHORT_NAME;
  const stub = { class: `${band.hue} ${links[0]?.down ? "cut" : ""}`, d: `M${x + CARD.width / 2} ${y}v${-CARD.drop}` };
  return svg(
    "g",
    { key: name },
    band.network && svg("path.wire", stub),
    svg(
      "a.node",
      { href, class: tone(state), "aria-label": `${name}, ${state}` },
      svg("title", name),
      svg("rect", { x, y, width: CARD.width, height, rx: 8 }),
      svg("text.name", { x: x + 14, y: y + 23 }, shortened(name, hasWord ? SHORT_NAME : LONG_NAME)),
      svg("text.state", { x: x + CARD.width - 25, y: y + 22 }, hasWord && state),
      svg("circle", { cx: x + CARD.width - 15, cy: y + 18, r: 4 }),
      links.map((link, index) =>
        line("text.address", index, `${link.address ?? link.network}${link.down ? " (down)" : ""}`),
      ),
      line("text.dim", links.length, services),
    ),
  );
}
