//! The headers and templates in a trace of clang. It names them in the `detail` of its events.
//!
//! clang puts off most instantiations of functions to the end of the file, and does not say which
//! header asked for each. But it does them in the order that they were asked for, and a member cannot
//! be asked for before its class is instantiated. So each was asked for after the classes of itself
//! and of all those before it, and is charged to the header that was being read at that moment.

use super::event::Event;
use super::template_name::without_arguments;
use crate::import::contents::run_id;
use crate::records::{FrontEnd, Include, Template};
use indexmap::IndexSet;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

/// The most readings of headers, and the most instantiations, that are kept of one trace.
pub const MAX_SPANS: usize = 1 << 21;
/// The most distinct names of either kind.
pub const MAX_NAMES: usize = 1 << 16;
const MAX_NAME_BYTES: usize = 1024;
/// clang's own limit for includes is 200, and views follow each chain to its end.
const MAX_INCLUDE_DEPTH: usize = 256;

#[derive(Clone, Copy)]
struct Span {
    start: u64,
    end: u64,
    name: usize,
    /// For a member of a class template, when its class was instantiated, or else 0.
    class_time: u64,
}

/// Spans that nest within each other.
#[derive(Default)]
struct Spans {
    names: IndexSet<String>,
    spans: Vec<Span>,
    left_out: u64,
}

/// A span, once its place among the others is known.
struct Nested {
    span: Span,
    parent: Option<usize>,
    /// No span around it has its name.
    is_outermost_of_name: bool,
    self_ns: u64,
}

impl Spans {
    fn add(&mut self, name: &str, start: u64, end: u64, class_time: u64) {
        let has_room = self.names.len() < MAX_NAMES && name.len() <= MAX_NAME_BYTES;
        let known = self.names.get_index_of(name);
        let name = known.or_else(|| has_room.then(|| self.names.insert_full(name.into()).0));
        match name.filter(|_| self.spans.len() < MAX_SPANS) {
            Some(name) => self.spans.push(Span {
                start,
                end,
                name,
                class_time,
            }),
            None => self.left_out += 1,
        }
    }

    /// Each span comes after its parent. One that outlasts its parent is cut off there, and one that
    /// is deeper than `max_depth` stays part of its parent.
    fn nest(&mut self, max_depth: usize) -> Vec<Nested> {
        // Of two spans with the same times, clang writes the outer one last.
        self.spans.reverse();
        self.spans.sort_by_key(|it| (it.start, Reverse(it.end)));
        let mut nested = Vec::<Nested>::with_capacity(self.spans.len());
        let mut open = Vec::<(usize, u64)>::new();
        let mut open_of_name = vec![0u32; self.names.len()];
        for &span in &self.spans {
            let Span {
                start, end, name, ..
            } = span;
            while let Some((over, _)) = open.pop_if(|(_, end)| *end <= start) {
                open_of_name[nested[over].span.name] -= 1;
            }
            if open.len() == max_depth {
                continue;
            }
            let (parent, parents_end) = open.last().copied().unzip();
            let end = end.min(parents_end.unwrap_or(end));
            if let Some(parent) = parent {
                nested[parent].self_ns -= end - start;
            }
            open.push((nested.len(), end));
            nested.push(Nested {
                span: Span { end, ..span },
                parent,
                is_outermost_of_name: open_of_name[name] == 0,
                self_ns: end - start,
            });
            open_of_name[name] += 1;
        }
        nested
    }
}

/// The index of the innermost of `headers` that was being read at `time`.
fn header_at(headers: &[Nested], time: u64) -> Option<usize> {
    let last_begun = headers
        .partition_point(|it| it.span.start <= time)
        .checked_sub(1);
    let mut outwards = std::iter::successors(last_begun, |&index| headers[index].parent);
    outwards.find(|&index| time < headers[index].span.end)
}

#[derive(Default)]
pub struct FrontEndEvents {
    is_of_clang: bool,
    headers: Spans,
    /// The name and start of each header whose end is an event of its own, as from clang 19 on.
    open_headers: Vec<(String, u64)>,
    instantiations: Spans,
    /// When each class was instantiated, by a hash of its name with its arguments.
    class_times: HashMap<u64, u64>,
    /// When clang did the instantiations that it had put off.
    deferred: Range<u64>,
    /// The source file, if clang took long enough over its code to name it.
    source: Option<String>,
    /// Reused for each template's name.
    name: String,
}

impl FrontEndEvents {
    pub fn add(&mut self, event: &Event) {
        let (start, length) = (event.time(), event.length().unwrap_or(0));
        match (&*event.name, event.ph, event.args.detail.as_str()) {
            ("Source", Some('X'), Some(file)) => self.headers.add(file, start, start + length, 0),
            ("Source", Some('b'), Some(file)) if self.open_headers.len() < MAX_INCLUDE_DEPTH => {
                self.open_headers.push((file.into(), start));
            }
            ("Source", Some('e'), _) => {
                if let Some((file, begun)) = self.open_headers.pop() {
                    self.headers.add(&file, begun, start.max(begun), 0);
                }
            }
            ("InstantiateClass" | "InstantiateFunction", Some('X'), Some(instantiation)) => {
                self.add_instantiation(instantiation, start..start + length);
                if event.name == "InstantiateClass" && self.class_times.len() < MAX_SPANS {
                    self.class_times.insert(run_id(instantiation), start);
                }
            }
            ("PerformPendingInstantiations", ..) => self.deferred = start..start + length,
            ("OptModule", _, Some(source)) => self.source = Some(source.into()),
            ("Frontend", ..) => self.is_of_clang = true,
            _ => {}
        }
    }

    fn add_instantiation(&mut self, instantiation: &str, time: Range<u64>) {
        let mut class_time = 0;
        without_arguments(instantiation, &mut self.name, |class| {
            class_time = class_time.max(*self.class_times.get(&run_id(class)).unwrap_or(&0));
        });
        self.instantiations
            .add(&self.name, time.start, time.end, class_time);
    }

    /// How many headers and instantiations were over a limit.
    pub fn left_out(&self) -> u64 {
        self.headers.left_out + self.instantiations.left_out
    }

    /// `None` if the trace is not of a front end. `trace_name` stands in for an unknown source file.
    pub fn finish(mut self, trace_name: &str) -> Option<FrontEnd> {
        if !self.is_of_clang
            && self.headers.spans.is_empty()
            && self.instantiations.spans.is_empty()
        {
            return None;
        }
        let source = Include {
            file: self.source.unwrap_or_else(|| trace_name.into()),
            ..Include::default()
        };
        let headers = self.headers.nest(MAX_INCLUDE_DEPTH);
        let includes = headers.iter().map(|header| Include {
            file: self.headers.names[header.span.name].clone(),
            parent: header.parent.map_or(0, |parent| parent as u32 + 1),
            self_ns: header.self_ns,
            deferred_ns: 0,
        });
        let mut includes = Vec::from_iter([source].into_iter().chain(includes));
        let (instantiations, mut asked_at) = (self.instantiations.nest(usize::MAX), 0);
        for Nested { span, parent, .. } in &instantiations {
            if parent.is_none() && self.deferred.contains(&span.start) {
                asked_at = span.class_time.max(asked_at);
                let asker = header_at(&headers, asked_at).map_or(0, |header| header + 1);
                includes[asker].deferred_ns += span.end - span.start;
            }
        }
        let names = self.instantiations.names.into_iter();
        let mut templates = Vec::from_iter(names.map(|name| Template {
            name,
            ..Template::default()
        }));
        for one in instantiations {
            let template = &mut templates[one.span.name];
            template.self_ns += one.self_ns;
            template.total_ns +=
                u64::from(one.is_outermost_of_name) * (one.span.end - one.span.start);
        }
        Some(FrontEnd {
            includes,
            templates,
            ..FrontEnd::default()
        })
    }
}
