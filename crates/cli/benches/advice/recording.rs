//! What the command says about one recorded build.

use crate::way::parts;
use crate::{TIMEVAR, output_of};
use anyhow::{Context, Result};
use itertools::Itertools;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

const TIME: &str = "([0-9.]+) (ms|s)";

pub struct Recording {
    pub seconds: f64,
    /// The seconds of a replay with no change, and of replays on one core and on two.
    pub unchanged: f64,
    pub on_cores: [f64; 2],
    /// The words of each piece, and the share of the build that it is said to save.
    pub advice: Vec<(String, f64)>,
    /// The project's own headers, each with the CPU seconds that touching it is said to cost.
    pub headers: Vec<(PathBuf, f64)>,
}

fn seconds_after(words: &str, text: &str) -> Result<f64> {
    let found = parts(&format!("{words} {TIME}"), text);
    let [number, unit] = found.with_context(|| format!("no time after `{words}`: {text}"))?;
    Ok(number.parse::<f64>()? / if unit == "s" { 1.0 } else { 1e3 })
}

fn report(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new(&*TIMEVAR);
    output_of(command.arg("report").arg(folder).args(arguments))
}

fn rows(folder: &Path, view: &str) -> Result<Vec<HashMap<String, String>>> {
    let text = report(folder, &["--view", view, "--format", "csv"])?;
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    Ok(reader.deserialize().try_collect()?)
}

impl Recording {
    /// `tree` is where the build ran.
    pub fn read(folder: &Path, tree: &Path) -> Result<Self> {
        let words = |arguments| anyhow::Ok(report(folder, arguments)?.split_whitespace().join(" "));
        let (screen, cores) = (words(&[])?, words(&["--view", "cores"])?);
        let seconds = seconds_after("the build took", &cores)?;
        let list = screen.split_once(" Advice 1. ").map_or("", |it| it.1);
        let pieces = list.split_inclusive("%).");
        let advice = pieces
            .filter(|it| it.contains("would save about"))
            .map(|it| anyhow::Ok((it.into(), seconds_after("would save about", it)? / seconds)));
        let predictions = rows(folder, "cores")?;
        let on = |row: usize| anyhow::Ok(predictions[row]["wall_ns"].parse::<f64>()? / 1e9);
        // A build with no C in it has no such view.
        let headers = rows(folder, "headers").unwrap_or_default().into_iter();
        let headers = headers.filter_map(|row| {
            let folders = [tree.to_owned(), tree.join("src")];
            let mut paths = folders.iter().map(|it| it.join(&row["header"]));
            let path = paths.find(|it| it.starts_with(tree) && it.exists())?;
            Some((path, row.get("rebuild_ns")?.parse::<f64>().ok()? / 1e9))
        });
        Ok(Self {
            seconds,
            unchanged: seconds_after("no change takes", &cores)?,
            on_cores: [on(0)?, on(1)?],
            advice: advice.try_collect()?,
            headers: headers.collect(),
        })
    }
}
