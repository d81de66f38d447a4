// What the canvas does to a flow's graph.

import type { Catalog } from "../api/types";
import { hasNode, linksOf, nodeOf, nodesOf, portsOf, reach, socketsOf, typeOf, type Link, type Port } from "./graph";
import { freePlace, placesOf, withPlaces, type Point } from "./layout";
import { renameTable } from "./queryTables";
import {
  asDict,
  asList,
  asText,
  dict,
  getIn,
  keys,
  put,
  renameKey,
  setIn,
  unlessEmpty,
  type Dict,
  type Path,
} from "./value";

/** An id that a query can name without quotes, as near to `wanted` as is free. */
export function freeId(taken: string[], wanted: string): string {
  const stem = wanted
    .replace(/[^\p{L}\p{N}]+/gu, "_")
    .replace(/^_|_$/g, "")
    .replace(/^(?=\d|$)/, "n_");
  const isFree = (id: string) => !taken.some((other) => other.toLowerCase() === id.toLowerCase());
  if (isFree(stem)) return stem;
  for (let count = 2; ; count++) if (isFree(`${stem}_${count}`)) return `${stem}_${count}`;
}

/** Its settings will be written in the order of their declaration. */
export function blankNode(catalog: Catalog, settings: Dict): Dict {
  const declared = typeOf(catalog, settings)?.settings.map((it) => it.key) ?? [];
  return new Map([...["type", "label", ...declared].map((key) => [key, undefined] as const), ...settings]);
}

/** The other nodes stay where they are drawn. */
export function addNode(catalog: Catalog, flow: Dict, id: string, node: Dict, place: Point): Dict {
  const places = placesOf(catalog, flow);
  return withPlaces(setIn(flow, ["nodes", id], node), new Map(places).set(id, freePlace(places, place)));
}

export function mayConnect(catalog: Catalog, flow: Dict, source: string, target: string): boolean {
  const isOutput = typeOf(catalog, nodeOf(flow, source))?.role === "output";
  return !isOutput && !reach(linksOf(catalog, flow), target, "downstream").has(source);
}

/** With no port named, to the first that has room, or in the place of the only input. */
export function connect(catalog: Catalog, flow: Dict, source: string, target: string, portKey?: string): Dict {
  const node = nodeOf(flow, target);
  const isOpen = (path: Path) => !hasNode(flow, asText(getIn(node, path)));
  const ports = portsOf(catalog, node);
  const hasRoom = ({ key, takesMany }: Port) => takesMany || ports.length === 1 || isOpen([key]);
  const port = ports.find((it) => (portKey ? it.key === portKey : hasRoom(it)));
  if (!port || !mayConnect(catalog, flow, source, target)) return flow;
  const set = (path: Path) => setIn(flow, ["nodes", target, ...path], source);
  if (!port.takesMany) return set([port.key]);
  const sockets = socketsOf(catalog, node).filter((path) => path[0] === port.key);
  if (sockets.some((path) => getIn(node, path) === source)) return flow;
  const shape = typeOf(catalog, node)?.settings.find((it) => it.key === port.key)?.shape;
  const step = shape?.form === "map" ? source : asList(node.get(port.key)).length;
  return set(sockets.find(isOpen) ?? [port.key, step, ...(shape?.parts?.[0]?.meaning === "node" ? [] : ["input"])]);
}

/** A query names its inputs in its text too. */
function renameInQuery(flow: Dict, { source, target, path }: Link, next: string | undefined): Dict {
  const query = nodeOf(flow, target).get("query");
  if (next === undefined || path[0] !== "inputs" || typeof query !== "string") return flow;
  return setIn(flow, ["nodes", target, "query"], renameTable(query, source, next));
}

/** Has each link come from another node, or from none. */
export function redirect(flow: Dict, links: Link[], sourceFor: (link: Link) => string | undefined): Dict {
  // From the end, so that removing an item of a list leaves the places of the others.
  return links.reduceRight((next, link) => {
    const source = sourceFor(link);
    return setIn(renameInQuery(next, link, source), ["nodes", link.target, ...link.path], source);
  }, flow);
}

/** Also cuts the `cut` links. A removed node with one input hands that on to the nodes that it fed. */
export function removeNodes(
  catalog: Catalog,
  flow: Dict,
  ids: string[],
  cut: (link: Link) => boolean = () => false,
): Dict {
  const links = linksOf(catalog, flow);
  const standIn = (id: string, passed: string[] = []): string | undefined => {
    if (!ids.includes(id)) return id;
    const [only, ...others] = links.filter((link) => link.target === id);
    return only && others.length === 0 && !passed.includes(id) ? standIn(only.source, [...passed, id]) : undefined;
  };
  const touched = links.filter((link) => cut(link) || ids.includes(link.source));
  let next = redirect(flow, touched, (link) => (cut(link) ? undefined : standIn(link.source)));
  for (const id of ids) {
    next = setIn(next, ["nodes", id], undefined);
    next = put(next, "layout", unlessEmpty(put(next.get("layout"), id, undefined)));
  }
  const published = asText(getIn(flow, ["dataset", "from"]));
  return ids.includes(published) ? setIn(next, ["dataset", "from"], standIn(published)) : next;
}

export function renameNode(catalog: Catalog, flow: Dict, from: string, to: string): Dict {
  let next = redirect(
    flow,
    linksOf(catalog, flow).filter((link) => link.source === from),
    () => to,
  );
  for (const section of ["nodes", "layout"]) {
    if (next.get(section)) next = put(next, section, renameKey(next.get(section), from, to));
  }
  return getIn(flow, ["dataset", "from"]) === from ? setIn(next, ["dataset", "from"], to) : next;
}

/** A flow of those nodes alone, for the clipboard. */
export function excerpt(catalog: Catalog, flow: Dict, ids: string[]): Dict {
  const places = [...placesOf(catalog, flow)].filter(([id]) => ids.includes(id));
  return withPlaces(dict({ nodes: new Map(nodesOf(flow).filter(([id]) => ids.includes(id))) }), new Map(places));
}

/** Adds the nodes of another flow below this one's, under free ids. They keep the inputs that are here. */
export function paste(catalog: Catalog, flow: Dict, copied: Dict): { flow: Dict; ids: string[] } {
  let added = withPlaces(copied, placesOf(catalog, copied));
  for (const [id] of nodesOf(copied)) {
    if (hasNode(flow, id))
      added = renameNode(
        catalog,
        added,
        id,
        freeId(
          [flow, added].flatMap((it) => keys(it.get("nodes"))),
          id,
        ),
      );
  }
  const here = placesOf(catalog, flow);
  const places = [...placesOf(catalog, added)];
  let drop = 0;
  const dropped = ({ x, y }: Point) => ({ x, y: y + drop });
  while (places.some(([, place]) => freePlace(here, dropped(place)).y !== place.y + drop)) drop += 30;
  const nodes = new Map([...asDict(flow.get("nodes")), ...nodesOf(added)]);
  const all = new Map([...here, ...places.map(([id, place]) => [id, dropped(place)] as const)]);
  return { flow: withPlaces(put(flow, "nodes", nodes), all), ids: keys(added.get("nodes")) };
}
