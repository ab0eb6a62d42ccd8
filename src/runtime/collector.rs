//! The one reader of a run's lanes: it keeps their ledgers, and groups threads that have ended.

use crate::clock::{Clock, Rate, Reading};
use crate::event::{Event, Kind};
use crate::fold::{Books, History, Ledger, OpenFrames, Scale};
use crate::profile::{MAX_THREAD_NAMES, Measured, OTHER_THREADS, ThreadRecord};
use crate::record::{Context, Lane, Lanes, Reader, Status};
use std::collections::BTreeMap;
use std::time::SystemTime;

/// A rate is taken over at least this long, where the run has lasted that.
const RATE_SPAN_NS: u64 = 1_000_000_000;
/// Tallies are emptied this often, so that histogram space and elapsed times stay fresh.
const COLLECT_EVERY_NS: u64 = 1_000_000_000;

/// What is known of a thread, or of a group of finished ones.
#[derive(Default)]
struct Account {
    id: u64,
    ledger: Ledger,
    /// Each open phase, with the nanoseconds since it began.
    open: Vec<(u32, u64)>,
    seen_ns: u64,
    /// For a group.
    threads: u64,
    run_queue_ns: Option<u64>,
}

/// The collector's state for one lane.
#[derive(Default)]
struct Watch {
    account: Option<Account>,
    /// The ring's head at the last poll, and when the tallies were last emptied.
    head: u64,
    collected_head: u64,
    collected_ns: u64,
}

pub(super) struct Collector {
    pub books: Books,
    pub history: Option<History>,
    /// The start of the run.
    pub origin: Reading,
    pub origin_unix_ns: u64,
    /// By the index of the lane.
    watches: Vec<Watch>,
    finished: BTreeMap<(String, Measured), Account>,
    accounts_opened: u64,
    /// The older is where the recent rate is measured from.
    anchors: [Reading; 2],
    scratch: Vec<Event>,
}

impl Collector {
    /// It does not allocate, so a forked child can have one at once.
    pub fn new(context: &Context, origin: Reading) -> Self {
        Self {
            books: Books::new(context.sample_ns),
            history: None,
            origin,
            origin_unix_ns: SystemTime::now()
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
                .as_nanos() as u64,
            watches: Vec::new(),
            finished: BTreeMap::new(),
            accounts_opened: 0,
            anchors: [origin; 2],
            scratch: Vec::new(),
        }
    }

    /// How ticks convert at `now`.
    pub fn scale(&self, clock: &Clock, now: Reading) -> Scale {
        let mean = clock.rate();
        // An anchor taken before the counter was given up may lie a little off the line.
        let is_better = |recent: &Rate| clock.uses_counter() && recent.error <= mean.error.max(1e-6);
        Scale {
            origin: self.origin.ticks,
            origin_unix_ns: self.origin_unix_ns,
            mean,
            recent: now.rate_since(self.anchors[0]).filter(is_better).unwrap_or(mean),
        }
    }

    /// Notes that all ledgers were paid up to `now`.
    pub fn paid_until(&mut self, now: Reading) {
        if now.ns.saturating_sub(self.anchors[1].ns) >= RATE_SPAN_NS {
            self.anchors = [self.anchors[1], now];
        }
    }

    /// # Safety
    /// `lane` is number `index` of the one `Lanes` that this collector reads.
    unsafe fn visit<'a>(
        &'a mut self,
        index: usize,
        lane: &'a Lane,
    ) -> (Reader<'a>, &'a mut Watch, &'a mut Books) {
        if self.watches.len() <= index {
            self.watches.resize_with(index + 1, Watch::default);
        }
        let watch = &mut self.watches[index];
        let account = watch.account.get_or_insert_with(|| {
            self.accounts_opened += 1;
            Account { id: self.accounts_opened, ..Account::default() }
        });
        let history = self.history.as_mut().map(|history| (history, account.id as u32));
        // SAFETY: the lane's only collector is borrowed for as long as the reader lives.
        (unsafe { Reader::new(lane, &mut self.scratch, history) }, watch, &mut self.books)
    }
}

/// A collector at work on its lanes.
pub(super) struct Pass<'a> {
    collector: &'a mut Collector,
    lanes: &'a Lanes,
    pub now: Reading,
    pub scale: Scale,
}

impl<'a> Pass<'a> {
    /// # Safety
    /// `lanes` has no other collector, and `collector` no other lanes.
    pub unsafe fn new(collector: &'a mut Collector, lanes: &'a Lanes) -> Self {
        let now = lanes.context.clock.read_tightly();
        Self { scale: collector.scale(&lanes.context.clock, now), collector, lanes, now }
    }

    fn visit<'b>(&'b mut self, index: usize, lane: &'b Lane) -> (Reader<'b>, &'b mut Watch, &'b mut Books) {
        // SAFETY: callers pass what `self.lanes.iter()` gave them, and `new` was promised the rest.
        unsafe { self.collector.visit(index, lane) }
    }

    /// Drains every ring, until told to stop. Gives the most that any had filled since the last
    /// poll, as a fraction.
    pub fn poll(&mut self, should_stop: impl Fn() -> bool) -> f64 {
        let (mut fullest, now_ns, scale) = (0f64, self.now.ns, self.scale);
        let is_urgent = self.lanes.context.logs_units() || !self.collector.books.limits.is_empty();
        for (index, lane) in self.lanes.iter().take_while(|_| !should_stop()) {
            if self.recycle(index, lane) || lane.has_status(Status::Free) {
                continue;
            }
            let (mut reader, watch, books) = self.visit(index, lane);
            let (head, filled) = reader.progress(watch.head);
            (watch.head, fullest) = (head, fullest.max(filled));
            reader.drain(head);
            let is_due = is_urgent || now_ns.saturating_sub(watch.collected_ns) >= COLLECT_EVERY_NS;
            let is_stale = head != watch.collected_head && is_due;
            if let Some(account) = &mut watch.account
                && (is_stale || reader.with_tally(|tally| tally.is_crowded()))
            {
                let edges = reader.edges();
                if reader.collect(&mut |tally| account.ledger.absorb(tally, &edges, scale, books)) {
                    (watch.collected_head, watch.collected_ns) = (head, now_ns);
                }
            }
        }
        self.name_units();
        fullest
    }

    fn name_units(&mut self) {
        let Collector { history, books, .. } = &mut *self.collector;
        history.iter_mut().for_each(|history| history.name_units(books));
    }

    /// If the lane's tenant has ended, moves its account to its group and frees the lane.
    fn recycle(&mut self, index: usize, lane: &Lane) -> bool {
        let (lanes, scale) = (self.lanes, self.scale);
        lanes.recycle(lane, || {
            let (mut reader, watch, books) = self.visit(index, lane);
            let (Account { id, mut ledger, .. }, edges) =
                (watch.account.take().unwrap_or_default(), reader.edges());
            watch.head = reader.progress(0).0;
            reader.drain(watch.head);
            reader.collect(&mut |tally| ledger.absorb(tally, &edges, scale, books));
            ledger.set_open(&OpenFrames::default(), &edges, scale, books);

            let Collector { finished, accounts_opened, books, history, .. } = &mut *self.collector;
            history
                .iter_mut()
                .for_each(|history| history.name_thread(id as u32, lane.name().unwrap_or_default()));
            let has_room = |key: &_| finished.len() < MAX_THREAD_NAMES || finished.contains_key(key);
            let key = lane.name().map(|name| (name, lane.measured())).filter(has_room);
            let group =
                finished.entry(key.unwrap_or((OTHER_THREADS.into(), lane.measured()))).or_insert_with(|| {
                    *accounts_opened += 1;
                    Account { id: *accounts_opened, run_queue_ns: Some(0), ..Account::default() }
                });
            group.run_queue_ns = group.run_queue_ns.zip(lane.run_queue_ns()).map(|(ours, more)| ours + more);
            group.threads += lane.tenant_count();
            group.ledger.take_in(ledger, lane.limits.paths, books);
        })
    }

    /// Brings the lane's rows up to this instant. Fails while its tenant is folding.
    pub fn cut(&mut self, index: usize, lane: &Lane) -> bool {
        if self.recycle(index, lane) || lane.has_status(Status::Free) {
            return true;
        }
        let scale = self.scale;
        let (mut reader, Watch { account: Some(account), .. }, books) = self.visit(index, lane) else {
            return true;
        };
        let (ledger, edges) = (&mut account.ledger, reader.edges());
        let Some(open) = reader.cut(&mut |tally| ledger.absorb(tally, &edges, scale, books)) else {
            return false;
        };
        ledger.set_open(&open, &edges, scale, books);
        ledger.pay(scale, books);
        let age_ns = |start| scale.recent.ns(crate::clock::between(start, open.now).max(0) as u64);
        account.seen_ns = scale.offset_ns(open.now);
        account.open = open
            .frames
            .iter()
            .skip(1)
            .filter(|frame| frame.2 != Kind::LENT)
            .map(|&(node, start, _)| (ledger.phase(node).0.into(), age_ns(start)))
            .collect();
        true
    }

    /// Every thread's rows as last cut, oldest thread first.
    pub fn threads(&mut self) -> Vec<ThreadRecord> {
        self.name_units();
        let Collector { watches, finished, books, .. } = &mut *self.collector;
        let record = |account: &Account, name, measured| ThreadRecord {
            id: account.id,
            name,
            count: account.threads,
            finished: true,
            measured,
            run_queue_ns: account.run_queue_ns,
            seen_ns: account.seen_ns,
            open: account.open.clone(),
            rows: account.ledger.rows().to_vec(),
        };
        books.learn_declarations();
        let mut threads = Vec::new();
        for (index, lane) in self.lanes.iter() {
            if let Some(account) = watches.get(index).and_then(|watch| watch.account.as_ref()) {
                let name = lane.name().unwrap_or(OTHER_THREADS.into());
                threads.push(ThreadRecord {
                    count: lane.tenant_count(),
                    finished: false,
                    run_queue_ns: (lane.measured() != Measured::Wall).then(|| lane.run_queue_ns()).flatten(),
                    ..record(account, name, lane.measured())
                });
            }
        }
        threads.reverse();
        for ((name, measured), group) in finished {
            group.ledger.pay(self.scale, books);
            threads.push(record(group, name.clone(), *measured));
        }
        threads.retain(|thread| !thread.rows.is_empty());
        self.collector.paid_until(self.now);
        threads
    }
}
