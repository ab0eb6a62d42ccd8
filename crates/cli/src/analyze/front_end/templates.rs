//! The cost of instantiating each template, added up over source files.

use crate::records::FrontEnd;
use std::collections::HashMap;
use std::time::Duration;

#[derive(Clone, Default)]
pub struct TemplateRow {
    /// Its qualified name without template arguments, such as `std::vector::push_back`.
    pub name: String,
    /// In how many source files it took any time that was seen.
    pub files: u64,
    /// With the instantiations that its own led to.
    pub total: Duration,
    pub self_time: Duration,
    /// Some of its time comes from samples.
    pub is_estimated: bool,
}

#[derive(Default)]
pub struct TemplateSums {
    /// The rows get their names from the keys at the end.
    rows: HashMap<String, TemplateRow>,
}

impl TemplateSums {
    pub fn add(&mut self, front_end: &FrontEnd) {
        for template in &front_end.templates {
            let row = self.rows.entry(template.name.clone()).or_default();
            let [total, own] = [template.total_ns, template.self_ns].map(Duration::from_nanos);
            row.files += 1;
            row.total = row.total.saturating_add(total);
            row.self_time = row.self_time.saturating_add(own);
            row.is_estimated |= front_end.sampled;
        }
    }

    pub fn rows(self) -> impl Iterator<Item = TemplateRow> {
        let rows = self.rows.into_iter();
        rows.map(|(name, row)| TemplateRow { name, ..row })
    }
}
