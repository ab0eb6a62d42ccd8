//! The tables of what lies inside a phase: the functions that ran in it, and what it waited for.

use super::folding::PhaseTables;
use super::selection::Order;
use crate::raw::sort_by_key;
use crate::{Function, Profile, Wait};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;
use timevar_document::{Cell, Link, Table, quoted};

/// How many of a function's lines a page and an export list.
const MOST_LINES: usize = 3;

fn estimate(figure: impl Into<Cell>) -> Cell {
    figure.into().estimated_if(true)
}

fn hottest_lines(function: &Function) -> String {
    let text = |&((file, line), time): &((&str, u32), Duration)| {
        format!("{file}:{line} ({})", Cell::share(time, function.self_time))
    };
    Vec::from_iter(function.lines.iter().take(MOST_LINES).map(text)).join(", ")
}

fn hottest_line(function: &Function) -> String {
    let text = |((file, line), _): &((&str, u32), _)| {
        format!("{}:{line}", file.rsplit('/').next().unwrap_or(file))
    };
    function.lines.first().map(text).unwrap_or_default()
}

/// What was waited for, in words that can follow "waited for".
pub(super) fn target(wait: &Wait) -> String {
    match (&*wait.kind, &*wait.object) {
        (Wait::LOCK, "mutex") => "a mutex".into(),
        ("sleep", _) => "a timer".into(),
        ("poll", _) => "any of several descriptors".into(),
        ("other", object) => object.into(),
        (kind @ (Wait::LOCK | "file"), object) if !object.is_empty() => {
            format!("the {kind} {}", quoted(object))
        }
        (kind, _) => format!("a {kind}"),
    }
}

/// Who held a lock: a phase, or else a thread that was in none.
pub(super) fn holder(wait: &Wait) -> Option<String> {
    match (&*wait.holder_phase, &*wait.holder_thread) {
        ("", "") => None,
        ("(unattributed)", "") => Some("code outside every phase".into()),
        ("" | "(unattributed)", thread) => Some(format!("the thread {}", quoted(thread))),
        (phase, _) => Some(quoted(phase)),
    }
}

/// Says how many samples there was no room for, if any.
pub fn lost_samples(profile: &Profile) -> Option<String> {
    let codes = profile.runs().iter().flat_map(|run| &run.code);
    let lost = codes.map(|it| it.lost).fold(0, u64::saturating_add);
    (lost > 0).then(|| format!("Samples of stacks that there was no room for: {lost}."))
}

impl PhaseTables<'_> {
    /// Each function of each phase, if stacks were sampled. Those with less than `least_share` of all CPU
    /// time to themselves are left out.
    pub fn functions(&self, least_share: f64) -> Table {
        let (mut all, mut of_phases) =
            (self.profile.functions(), HashMap::<String, Duration>::new());
        for function in &all {
            let sum = of_phases.entry(function.phase.clone()).or_default();
            *sum = sum.saturating_add(function.self_time);
        }
        if self.selection.order == Some(Order::Total) {
            sort_by_key(&mut all, |it| Reverse(it.total_time));
        }
        let least = least_share * of_phases.values().map(Duration::as_secs_f64).sum::<f64>();
        let name = self.selection.name;
        let shown = all.iter().filter(|it| {
            (it.phase.contains(name) || it.name.contains(name))
                && it.self_time.as_secs_f64() >= least
        });
        Table::of("Functions", shown.take(self.selection.limit()))
            .field("phase", |it| &it.phase)
            .keyed("function", "function", |it| it.name)
            .column("in phase", |it| &it.phase)
            .keyed("self CPU", "self_ns", |it| estimate(it.self_time))
            .column("of phase", |it| {
                estimate(Cell::share(it.self_time, of_phases[&it.phase]))
            })
            .keyed("total", "total_ns", |it| estimate(it.total_time))
            .field("samples", |it| it.samples)
            .column("line", hottest_line)
            .keyed("mostly from", "caller", |it| {
                it.callers.first().map_or("", |it| it.0)
            })
            .optional("hottest lines", hottest_lines)
            .field("lines", hottest_lines)
            .bar("self CPU", |it| it.self_time)
            .link(|it| Link::to("function", &[]).part(it.name))
            .table()
            .out_of(all.len())
    }

    /// What each phase waited for. Rows with less than `least_share` of all such waiting are left out.
    pub fn waits(&self, least_share: f64) -> Table {
        let (all, name) = (self.profile.all_waits(), self.selection.name);
        let least = least_share * all.iter().map(|it| it.ns as f64).sum::<f64>();
        let shown = all.iter().filter(|it| {
            let names = [&it.phase, &it.object, &it.holder_phase];
            names.iter().any(|it| it.contains(name)) && it.ns as f64 >= least
        });
        Table::of("Waits", shown.take(self.selection.limit()))
            .keyed("waiting phase", "phase", |it| &*it.phase)
            .keyed("for", "kind", |it| &*it.kind)
            .keyed("object", "object", |it| &*it.object)
            .keyed("held in", "holder_phase", |it| &*it.holder_phase)
            .keyed("time", "wait_ns", |it| {
                Cell::from(it.time()).estimated_if(!it.is_marked)
            })
            .keyed("held by", "holder_thread", |it| &*it.holder_thread)
            .field("estimated", |it| !it.is_marked)
            .field("count", |it| it.count)
            .bar("time", Wait::time)
            .link(|it| self.link(&it.phase))
            .table()
            .out_of(all.len())
    }

    /// The top of both tables.
    pub fn inside_phases(&self, rows: usize) -> [Table; 2] {
        let mut few = self.clone();
        few.selection = few.selection.at_most(few.selection.limit().min(rows));
        let mut functions = few.functions(0.01);
        for column in &mut functions.columns {
            column.is_optional |= ["total_ns", "caller"].contains(&column.key);
        }
        // The code to mend is often the caller, as when a library takes the time.
        let of_first = |key| {
            let at = functions.columns.iter().position(|it| it.key == key)?;
            let cell = functions.rows.first()?.cells.get(at)?;
            (!cell.is_blank()).then(|| quoted(&cell.to_string()))
        };
        let call = of_first("function").zip(of_first("caller"));
        let call = call.map(|(name, caller)| format!("The main caller of {name} is {caller}."));
        [functions.with_caption(call), few.waits(0.002)].map(Table::excerpt)
    }
}
