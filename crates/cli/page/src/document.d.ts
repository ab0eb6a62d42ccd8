// What a page is made of. src/formats/page writes these types, and the crate timevar-document explains their fields.

export interface Data {
  title: string;
  notice: string | null;
  firstTab: string | null;
  tabs: Tab[];
  detailsPerPack: number;
  /** Each is a list of details, as JSON that was compressed with gzip and then written in Base64. */
  packs: string[];
}

export interface Tab {
  id: string;
  title: string;
  /** A large tab's blocks are packed as details are. */
  blocks: Block[] | string;
}

/** The index of a detail. */
export type Link = string;

export interface Detail {
  title: string;
  parent: Link | null;
  blocks: Block[];
}

export type Block =
  | { lead: string }
  | { command: string }
  | { notes: string[] }
  | { findings: Findings }
  | { table: Table }
  | { timeline: Timeline }
  | { charts: Charts }
  | { flame: Frame[] };

export interface Findings {
  title: string;
  entries: { lines: string[]; link: Link | null }[];
}

export interface Table {
  title: string;
  columns: { title: string; isText: boolean }[];
  barParts: string[];
  isExcerpt: boolean;
  /** If it lacks some rows: how many it has, and how many there are. */
  extent: [number, number] | null;
  caption: string[];
  rows: Row[];
}

export interface Row {
  name: string;
  depth?: number;
  cells: string[];
  /** What the name and each cell sort by. In most tables of details, these are only ranks. */
  values: (number | null)[];
  link?: Link;
  bar?: number[];
  isOpen?: boolean;
  isFooter?: boolean;
  /** The script adds this: the figures to show while the rows within it are hidden, if they differ. */
  folded?: Row;
  /** The script adds this: a search found it, and not only a row around or within it. */
  isMatch?: boolean;
}

export interface Timeline {
  end: number;
  groups: { title: string; bars: Bar[] }[];
}

export interface Bar {
  name: string;
  kind: string;
  start: number;
  end: number;
  about: string;
  link: Link;
}

export interface Frame {
  name: string;
  depth: number;
  ns: number;
  about: string;
}

export interface Charts {
  edges: { ms: number; label: string }[];
  measures: string[];
  groups: { title: string; series: Series[] }[];
}

export interface Series {
  name: string;
  link: Link | null;
  /** For each measure, a value and its text for each stretch between two edges. */
  figures: { values: (number | null)[]; texts: string[] }[];
}
