//! A document as the JSON that the page's script draws. `page/src/document.d.ts` declares its types.

use super::figures::Figures;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use timevar_document::{
    Bar, Block, Cell, Charts, Document, Entry, Frame, Link, Readable, Row, Series, Table,
};

/// Text from a user, with control characters and those that reorder text written as escapes.
pub fn printable(text: &str) -> String {
    Readable(text).to_string()
}

fn sentences(all: &[String]) -> Vec<String> {
    all.iter().map(|text| printable(text)).collect()
}

/// The index of the detail that each link leads to.
pub struct Places<'a>(pub HashMap<&'a Link, usize>);

impl Places<'_> {
    fn find(&self, link: &Link) -> Option<String> {
        self.0.get(link).map(usize::to_string)
    }

    pub fn detail(&self, document: &Document) -> Json {
        let parent = document.parent.as_ref().and_then(|link| self.find(link));
        json!({"title": printable(&document.title), "parent": parent, "blocks": self.blocks(document, true)})
    }

    pub fn blocks(&self, document: &Document, is_detail: bool) -> Vec<Json> {
        document
            .shown()
            .filter_map(|it| self.block(it, is_detail))
            .collect()
    }

    fn block(&self, block: &Block, is_detail: bool) -> Option<Json> {
        Some(match block {
            Block::Lead(all) => json!({"lead": sentences(all).join(" ")}),
            Block::Notes(all) => json!({"notes": sentences(all)}),
            Block::Hint(_) => return None,
            Block::Command(text) => json!({"command": printable(text)}),
            Block::List(title, entries) => {
                let entry = |it: &Entry| json!({"lines": sentences(&it.sentences), "link": it.link.as_ref().and_then(|link| self.find(link))});
                let entries = Vec::from_iter(entries.iter().map(entry));
                json!({"findings": {"title": title.trim_end_matches(':'), "entries": entries}})
            }
            Block::Table(table) => json!({"table": self.table(table, is_detail)}),
            Block::Timeline(groups) => {
                let end = groups
                    .iter()
                    .flat_map(|it| &it.1)
                    .map(|bar| bar.time.end / 1000)
                    .max();
                let group = |(title, bars): &(&str, Vec<Bar>)| json!({"title": title, "bars": Vec::from_iter(bars.iter().map(|it| self.bar(it)))});
                json!({"timeline": {"end": end?, "groups": Vec::from_iter(groups.iter().map(group))}})
            }
            Block::Charts(charts) => json!({"charts": self.charts(charts)}),
            Block::Flame(frames) => {
                let frame = |Frame {
                                 name,
                                 depth,
                                 self_ns,
                                 total: [time, share],
                             }: &Frame| {
                    json!({"name": printable(name), "depth": depth, "ns": self_ns, "about": format!("{time}, {share} of all")})
                };
                json!({"flame": Vec::from_iter(frames.iter().map(frame))})
            }
        })
    }

    fn charts(&self, charts: &Charts) -> Json {
        let start = charts.edges.first().map_or(0, |it| it.0);
        let edge =
            |(ns, label): &(u64, String)| json!({"ms": (ns - start) as f64 / 1e6, "label": label});
        let figures = |cells: &Vec<Cell>| {
            json!({
                "values": Vec::from_iter(cells.iter().map(Cell::number)),
                "texts": Vec::from_iter(cells.iter().map(Cell::to_string)),
            })
        };
        let series = |it: &Series| {
            let figures = Vec::from_iter(it.cells.iter().map(figures));
            json!({"name": printable(&it.name), "link": self.find(&it.link), "figures": figures})
        };
        let group = |(title, all): &(&str, Vec<Series>)| json!({"title": title, "series": Vec::from_iter(all.iter().map(series))});
        json!({
            "edges": Vec::from_iter(charts.edges.iter().map(edge)),
            "measures": charts.measures,
            "groups": Vec::from_iter(charts.groups.iter().map(group)),
        })
    }

    /// The script counts in microseconds.
    fn bar(
        &self,
        Bar {
            name,
            kind,
            time,
            link,
        }: &Bar,
    ) -> Json {
        json!({
            "name": printable(name), "kind": printable(kind), "link": self.find(link),
            "start": time.start / 1000, "end": time.end / 1000,
            "about": Cell::nanoseconds(time.end - time.start).to_string(),
        })
    }

    fn table(&self, table: &Table, is_detail: bool) -> Json {
        let figures = Figures::of(table, is_detail);
        let shown = table.shown_columns(true);
        let column = |&at: &usize| {
            let heading = &table.columns[at].heading;
            // In text, the first heading stands in for the title.
            let title = if heading.eq_ignore_ascii_case(&table.title) {
                "name"
            } else {
                heading
            };
            json!({"title": printable(title), "isText": table.is_text(at)})
        };
        json!({
            "title": printable(&table.with_extent(&table.title)),
            "columns": Vec::from_iter(shown.iter().map(column)),
            "barParts": table.bar_parts,
            "isExcerpt": table.is_excerpt,
            "extent": table.extent,
            "caption": sentences(&table.caption),
            "rows": Vec::from_iter(table.rows.iter().map(|row| self.row(row, &shown, &figures))),
        })
    }

    fn row(&self, row: &Row, shown: &[usize], figures: &Figures) -> Json {
        let cells = shown.iter().map(|&at| &row.cells[at]);
        let mut json = json!({
            "name": row.cells[shown[0]].to_string(),
            "cells": Vec::from_iter(cells.skip(1).map(Cell::to_string)),
            "values": Vec::from_iter(shown.iter().map(|&at| figures.value(row, at))),
        });
        // A page has very many rows, so what is usual is left out.
        let link = row.link.as_ref().and_then(|link| self.find(link));
        let optional = [
            ("depth", (row.depth > 0).then(|| row.depth.into())),
            ("link", link.map(Json::from)),
            ("bar", figures.bar(row)),
            ("isOpen", row.is_open.then_some(true.into())),
            ("isFooter", row.is_footer.then_some(true.into())),
        ];
        for (key, value) in optional {
            if let Some(value) = value {
                json[key] = value;
            }
        }
        json
    }
}
