//! Having lld write a trace of a link.
//!
//! lld is five linkers in one program, each with flags of its own. It chooses among them by its name,
//! by `-flavor` and by `-m`. So it is asked for its help with just those, and that says which it chose.

use super::probe::{Log, Place, Plan, Planner};
use super::program::{Program, answer};
use crate::capture::classify::values_of;
use crate::capture::tracee::Additions;
use crate::capture::word_lists::{has_prefix_among, is_among};
use crate::compiler_log::Tool;
use anyhow::{Context, Result, ensure};

const MARK: &str = "lld is a generic driver|liblldELF";
/// The flag that names the trace's file, before version 15 and since.
const PATH_FLAGS: [&str; 2] = ["--time-trace-file=", "--time-trace="];

fn path_flag(program: &Program, choice: &[&str]) -> Result<String> {
    let help = answer(program.another().args(choice).arg("--help"))?;
    let is_elf = help.contains("supported targets: elf");
    ensure!(is_elf, "only its links in the ELF format can be");
    let flag = PATH_FLAGS.into_iter().find(|flag| help.contains(flag));
    Ok(flag.context("it has no --time-trace")?.into())
}

pub fn plan(planner: &mut Planner, program: &Program) -> Result<Option<Plan>> {
    if !planner.answers.has_mark(program, MARK) {
        return Ok(None);
    }
    let words = program.expanded_words()?;
    let options = || {
        words
            .iter()
            .filter_map(|it| it.strip_prefix("--").or(it.strip_prefix('-')))
    };
    if words.len() <= 2 || options().any(|it| is_among(it, "version help")) {
        return Ok(None);
    }
    // lld takes `-flavor` only as its first argument.
    let position = if program.words.len() > 2 && program.words[1] == "-flavor" {
        3
    } else {
        1
    };
    let mut choice = Vec::from_iter(program.words[1..position].iter().map(String::as_str));
    choice.extend(values_of(&words, "-m").flat_map(|emulation| ["-m", emulation]));
    let question = (program.version, &program.words[0], &choice);
    let flag = planner
        .answers
        .to(question, || path_flag(program, &choice))?;
    ensure!(
        !options().any(|it| it.starts_with("time-trace")),
        "the build asks it for a trace of its own, which `timevar report` reads"
    );
    ensure!(
        !options().any(|it| it.starts_with("reproduce"))
            && program.variable("LLD_REPRODUCE").is_none(),
        "the build has it record its flags, so another flag would change its output"
    );
    ensure!(
        !options().any(|it| has_prefix_among(it, "rsp-quoting=windows"))
            && values_of(&words, "--rsp-quoting").all(|it| it == "posix"),
        "it takes flags from a file that timevar cannot read as it does"
    );
    let joined = words
        .iter()
        .filter_map(|word| word.strip_prefix("--output="));
    let output = values_of(&words, "-o").chain(joined).last();
    Ok(Some(Plan {
        additions: Additions {
            arguments: vec!["--time-trace".into(), (*flag).into()],
            position,
            variables: Vec::new(),
        },
        log: Some(Log {
            tool: Tool::Lld,
            place: Place::Memory,
            subject: output.unwrap_or("a.out").into(),
        }),
        note: None,
    }))
}
