//! Giving a record of its own to a program that ran commands and then became another, as a shell
//! becomes its last command. The later program is stored as its child, with the same process id.

use crate::capture::kind::Kind;
use crate::records::ProcessRecord;

/// A script that starts no build work, and becomes another program within this time and a tenth of
/// its process's life, is only a wrapper of that program.
const WRAPPER_NS: u64 = 50_000_000;

pub struct EarlierProgram {
    /// The index of its process.
    pub process: usize,
    /// The index of the first process to start after it was replaced.
    pub position: usize,
    pub end_ns: u64,
    /// The CPU time of its process by then.
    pub cpu_ns: u64,
    /// A record with only its command, its kind and its subject.
    pub names: ProcessRecord,
}

/// For each process, its first child that is build work or leads to some.
fn first_build_work(records: &[ProcessRecord]) -> Vec<Option<usize>> {
    let mut first = vec![None; records.len()];
    for (index, record) in records.iter().enumerate().rev() {
        let is_work = first[index].is_some() || Kind::named(&record.kind).is_build_work();
        if let Some(parent) = record.parent.filter(|_| is_work) {
            first[parent as usize] = Some(index);
        }
    }
    first
}

/// `records` with one more for each of `earlier` that is no mere wrapper, still in the order of their starts.
pub fn set_apart(
    records: Vec<ProcessRecord>,
    mut earlier: Vec<EarlierProgram>,
) -> Vec<ProcessRecord> {
    let first_work = first_build_work(&records);
    earlier.retain(|program| {
        let record = &records[program.process];
        Kind::named(&program.names.kind) == Kind::Shell
            || first_work[program.process].is_some_and(|child| child < program.position)
            || program.end_ns.saturating_sub(record.start_ns) > WRAPPER_NS + record.wall_ns / 10
    });
    if earlier.is_empty() {
        return records;
    }
    earlier.sort_by_key(|program| (program.position, program.end_ns));
    let mut earlier = earlier.into_iter().peekable();
    let mut all = Vec::<ProcessRecord>::new();
    // For each process: its first record, its latest so far, and the CPU time of those before that one.
    let mut places = Vec::<(u32, u32, u64)>::new();
    for (index, mut record) in records.into_iter().enumerate() {
        record.parent = record.parent.map(|it| places[it as usize].1);
        record.waited_for = record.waited_for.map(|it| places[it as usize].0);
        for earlier in record.needs.iter_mut().chain(&mut record.needs_as) {
            *earlier = places[*earlier as usize].0;
        }
        record.continues = record.continues.map(|it| places[it as usize].0);
        places.push((all.len() as u32, all.len() as u32, 0));
        all.push(record);
        while let Some(program) = earlier.next_if(|it| it.position <= index + 1) {
            let (_, latest, cpu_before) = &mut places[program.process];
            let former = &mut all[*latest as usize];
            let start_ns = program.end_ns.clamp(former.start_ns, former.end_ns());
            let cpu_ns =
                (former.cpu_ns).map(|all| all.min(program.cpu_ns.saturating_sub(*cpu_before)));
            let later = ProcessRecord {
                parent: Some(*latest),
                start_ns,
                wall_ns: former.end_ns() - start_ns,
                cpu_ns: former.cpu_ns.zip(cpu_ns).map(|(all, own)| all - own),
                waited_for: None,
                needs: Vec::new(),
                needs_as: None,
                pool: None,
                continues: None,
                ..former.clone()
            };
            *former = ProcessRecord {
                command: program.names.command,
                kind: program.names.kind,
                subject: program.names.subject,
                variant: program.names.variant,
                cpu_ns,
                timing_ns: 0,
                queued_ns: None,
                codegen: None,
                peak_bytes: None,
                ..former.clone()
            };
            (*latest, *cpu_before) = (all.len() as u32, program.cpu_ns);
            all.push(later);
        }
    }
    all
}
