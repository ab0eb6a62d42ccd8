//! Documents as one HTML file that works offline, with its script, its styles and its data.

mod data;
mod figures;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use data::{Places, printable};
use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};
use std::io::Write;
use timevar_document::{Document, Link};

/// Details are most of a large build's page. They are compressed in packs of this many, and the script
/// unpacks one when the reader first opens something in it.
const DETAILS_PER_PACK: usize = 128;

/// A tab with more JSON than this is compressed too. Smaller ones stay plain, so `grep` can search them.
const LARGEST_PLAIN_TAB: usize = 200_000;

/// The script's modules, each after those that it imports.
const MODULES: &[&str] = &[
    include_str!("../../../page/src/dom.js"),
    include_str!("../../../page/src/rows.js"),
    include_str!("../../../page/src/shares.js"),
    include_str!("../../../page/src/data.js"),
    include_str!("../../../page/src/address.js"),
    include_str!("../../../page/src/columns.js"),
    include_str!("../../../page/src/lines.js"),
    include_str!("../../../page/src/scroller.js"),
    include_str!("../../../page/src/excerpt.js"),
    include_str!("../../../page/src/table.js"),
    include_str!("../../../page/src/chart.js"),
    include_str!("../../../page/src/zoom.js"),
    include_str!("../../../page/src/timeline.js"),
    include_str!("../../../page/src/flame.js"),
    include_str!("../../../page/src/series.js"),
    include_str!("../../../page/src/blocks.js"),
    include_str!("../../../page/src/search.js"),
    include_str!("../../../page/src/views.js"),
    include_str!("../../../page/src/main.js"),
];

/// All that is on a page.
pub struct Site {
    pub title: String,
    /// Says how the command line narrowed the page, if it did.
    pub notice: Option<String>,
    /// The id of the tab to open with, if that is not the first.
    pub first_tab: Option<&'static str>,
    pub tabs: Vec<Tab>,
    /// What links lead to. A link that leads to none of these is left out.
    pub details: Vec<(Link, Document)>,
}

pub struct Tab {
    pub id: &'static str,
    pub title: &'static str,
    pub document: Document,
}

fn pack(json: &[u8]) -> Result<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(json)?;
    Ok(BASE64_STANDARD.encode(encoder.finish()?))
}

pub fn write(site: &Site, out: &mut dyn Write) -> Result<()> {
    let places = Places(site.details.iter().map(|it| &it.0).zip(0..).collect());
    let tab = |Tab {
                   id,
                   title,
                   document,
               }: &Tab| {
        let blocks = Value::from(places.blocks(document, false));
        let blocks = match serde_json::to_vec(&blocks)? {
            json if json.len() > LARGEST_PLAIN_TAB => pack(&json)?.into(),
            _ => blocks,
        };
        anyhow::Ok(json!({"id": id, "title": title, "blocks": blocks}))
    };
    let details = |all: &[(Link, Document)]| {
        pack(&serde_json::to_vec(&Vec::from_iter(
            all.iter().map(|it| places.detail(&it.1)),
        ))?)
    };
    let data = json!({
        "title": printable(&site.title),
        "notice": site.notice.as_deref().map(printable),
        "firstTab": site.first_tab,
        "tabs": site.tabs.iter().map(tab).collect::<Result<Vec<_>>>()?,
        "detailsPerPack": DETAILS_PER_PACK,
        "packs": site.details.par_chunks(DETAILS_PER_PACK).map(details).collect::<Result<Vec<_>>>()?,
    });
    // With these escaped, no name can close the element that holds the data, or look like markup.
    let data = serde_json::to_string(&data)?
        .replace('<', "\\u003c")
        .replace('>', "\\u003e");
    // Modules within one file cannot import each other, so they are joined into one.
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let script = lines.filter(|line| !line.starts_with("import ")).join("\n");
    Ok(write!(
        out,
        include_str!("../../../page/src/page.html"),
        style = include_str!("../../../page/src/page.css"),
        data = data,
        licences = include_str!("../../../page/vendor/LICENSES"),
        library = include_str!("../../../page/vendor/d3.min.js"),
        script = script,
    )?)
}
