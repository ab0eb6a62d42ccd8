//! The views of units, such as the functions that a compiler or a JIT compiled.

use super::{Request, Room, View, links, phases, setbacks};
use crate::analyze::Overview;
use crate::analyze::units::{Activity, KindPhases, Repeated, UnitSurvey, WarmUp, phases_by_kind};
use crate::import::Detail;
use anyhow::Result;
use itertools::{Itertools, chain};
use timevar_document::{Block, Cell, Document, Link, Readable, Table, Value, quoted};
use timevar_profile::report::Selection;
use timevar_profile::{Profile, UnitPhase, UnitRecord};

/// The length of each table but that of the slowest, unless the user asks for a number.
pub const ROWS_ON_SCREEN: usize = 5;
const ROWS_ON_PAGE: usize = 50;

pub const UNITS: View = View {
    names: &["units", "unit", "slowest"],
    title: "Units",
    help: "Units, such as a JIT's methods: the slowest, the repeated, and when they ran",
    detail: Detail::Everything,
    has_tab: |it| !it.profile.units().is_empty() || it.units.listed() > 0,
    document: units,
};

pub fn units(overview: &Overview, request: Request) -> Result<Document> {
    let (survey, few) = (&overview.units, request.rows(ROWS_ON_SCREEN, ROWS_ON_PAGE));
    let outliers = survey.slow_for_their_size(few);
    let slow_for_their_size =
        Table::of_first(&scoped("Slow for its size", survey), &outliers, few.limit())
            .column(&scoped("slow for its size", survey), |it| it.row.name)
            .column("kind", |it| it.row.kind)
            .column("size", |it| it.row.totals.size)
            .column("time", |it| it.row.totals.time.wall())
            .column("expected", |it| it.expected)
            .link(|it| links::to(links::UNIT, it.row.name))
            .table();
    let kinds = |it: &Repeated| {
        it.kinds
            .iter()
            .map(|(kind, count)| format!("{count}× {kind}"))
            .join("; ")
    };
    let repeated = survey.repeated(few);
    let all_repeated = repeated.len() + survey.more_repeated * usize::from(few.name.is_empty());
    let repeated = Table::of_first(
        &scoped("Most often repeated in one run", survey),
        repeated,
        few.limit(),
    )
    .column(&scoped("most often repeated in one run", survey), |it| {
        &it.name
    })
    .column("count", |it| it.count)
    .column("time", |it| it.wall)
    .column("kinds", kinds)
    .link(|it| links::to(links::UNIT, &it.name))
    .table()
    .out_of(all_repeated);
    let activity = survey
        .activity()
        .map(|it| activity(&it).with_caption(warm_up(survey, &it)));
    let tables = chain!(
        [
            phases_of_kinds(&overview.profile, few),
            slow_for_their_size,
            repeated
        ],
        activity
    );
    let more = tables
        .map(Block::Table)
        .chain([gaps(overview, true)])
        .collect();
    let records =
        (request.room == Room::Export).then(|| records(&overview.profile, request.selection));
    let document = phases::report(overview, request, timevar::View::Units, more);
    Ok(match request.room {
        Room::Screen => setbacks::leading(document, overview, request),
        _ => document.with(records),
    })
}

/// A heading for a table of names, which says so if they are only those of the slowest units.
pub fn scoped(heading: &str, survey: &UnitSurvey) -> String {
    let scope = if survey.has_only_slowest {
        ", among the slowest"
    } else {
        ""
    };
    format!("{heading}{scope}")
}

/// Every figure of each of the slowest units.
fn records(profile: &Profile, selection: Selection) -> Table {
    let named = profile
        .slowest_units()
        .into_iter()
        .filter(|it| it.name().contains(selection.name));
    let columns = Table::of("", named.take(selection.limit()))
        .field("unit", UnitRecord::name)
        .field("kind", UnitRecord::kind)
        .field("size", UnitRecord::size)
        .field("wall_ns", |it| it.time().wall())
        .field("cpu_ns", |it| it.time().cpu())
        .field("slowest_phase", |it| {
            it.slowest_phase().map(UnitPhase::name)
        })
        .field("thread", |it| it.labels().get("thread"));
    phases::with_causes(columns, ["blocked_ns", "preempted_ns"], UnitRecord::causes)
        .field("queued_ns", UnitRecord::queued)
        .field("labels", |it| {
            it.labels()
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .join(" ")
        })
        .field("estimated", |_| profile.has_assumed_rate())
        .table()
}

fn phases_of_kinds(profile: &Profile, selection: Selection) -> Table {
    let phases = |kind: &KindPhases| {
        let table = Table::of("", kind.phases.iter().copied())
            .column("phase", |(name, _)| name.unwrap_or("(unattributed)"))
            .column("self", |(_, time)| time)
            .column("share", |(_, time)| Cell::share(time, kind.total))
            .bar("self", |(_, time)| time)
            .link(|(name, _)| name.map(Link::named))
            .table();
        match kind.rest {
            (0, _) => table,
            (more, time) => {
                let cells = [
                    ("self", time.into()),
                    ("share", Cell::share(time, kind.total)),
                ];
                table.with_footer(&format!("({more} more)"), &cells)
            }
        }
    };
    let kinds = phases_by_kind(profile, selection);
    let shown: usize = kinds.iter().map(|it| it.phases.len()).sum();
    let hidden: usize = kinds.iter().map(|it| it.rest.0).sum();
    Table::of("Phases of each kind", &kinds)
        .column("phases of each kind", |it| it.kind)
        .column("self", |it| it.total)
        .column("share", |it| Cell::share(it.total, it.total))
        .bar("self", |it| it.total)
        .link(|it| Link::named(it.kind))
        .with_parts(phases)
        .showing(shown, shown + hidden)
}

pub fn activity(activity: &Activity) -> Table {
    Table::of("When the units ran", activity.intervals.iter().copied())
        .column("since the start", |(start, _)| start)
        .column("busy threads", |(_, threads)| Value::Decimal(threads, 2))
        .bar("busy threads", |(_, threads)| Value::Ratio(threads))
        .table()
        .excerpt()
}

pub fn warm_up(survey: &UnitSurvey, activity: &Activity) -> Vec<String> {
    let [warm, half, all] = [activity.warm, activity.half_done, activity.all_done].map(Readable);
    let percent = Activity::WARM_PERCENT;
    let shares =
        format!("Half of the units' time had been spent at {half}, and {percent}% at {warm}.");
    match survey.warm_up(activity) {
        WarmUp::Ended => vec![
            format!("Warm-up ended at {warm}, when {percent}% of the units' time had been spent."),
            format!("Half had been spent at {half}, and all at {all}."),
        ],
        WarmUp::WentOn(length) => {
            vec![
                format!(
                    "Warm-up was still going on at the end, after {}.",
                    Readable(length)
                ),
                shares,
            ]
        }
        WarmUp::Unsettled(trouble) => {
            let (name, last) = (
                quoted(&trouble.method.name),
                Cell::nanoseconds(trouble.method.last_ns),
            );
            vec![
                format!(
                    "The JIT did not settle: {name} was still losing its compiled code at {last}."
                ),
                shares,
            ]
        }
    }
}

/// Says which units the tables lack, and why.
pub fn gaps(Overview { profile, units, .. }: &Overview, needs_starts: bool) -> Block {
    let counts = profile.units().iter().map(|kind| kind.whole().count());
    let all = counts.fold(0, u64::saturating_add);
    let of_all = |some| format!("{} of {} units", Readable(some), Readable(all));
    Block::Notes(Vec::from_iter(chain!(
        (units.listed() < all)
            .then(|| format!("Names are known for only {}.", of_all(units.listed()))),
        (needs_starts && units.placed < all).then(|| match units.placed {
            0 => "The units' starts are not known, so there is no table of busy threads.".into(),
            placed => format!("Starts are known for only {}.", of_all(placed)),
        }),
        (units.has_only_slowest).then(|| {
            "A program keeps only its slowest units, unless TIMEVAR_CENSUS=on is set.".into()
        }),
    )))
}
