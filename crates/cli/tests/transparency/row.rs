//! One command of the table, and what is expected of it.

/// A way to run a command under timevar.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Build,
    NoPtrace,
    RustcPasses,
    Run,
    RunGcc,
    RunJit,
    RunDeopts,
}

impl Mode {
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Build => &["build"],
            Self::NoPtrace => &["build", "--no-ptrace"],
            Self::RustcPasses => &["build", "--rustc-passes"],
            Self::Run => &["run"],
            Self::RunGcc => &["run", "--gcc"],
            Self::RunJit => &["run", "--jit"],
            Self::RunDeopts => &["run", "--jit", "--deoptimisations"],
        }
    }

    /// The manual says that `--rustc-passes` changes what rustc builds.
    pub fn keeps_files(self) -> bool {
        self != Self::RustcPasses
    }

    /// Whether the manual promises a profile of this compiler or runtime in this mode.
    pub fn can_time(self, name: &str) -> bool {
        match name {
            "cc1" | "cc1plus" | "f951" | "ltrans" => {
                !matches!(self, Self::Run | Self::RunJit | Self::RunDeopts)
            }
            "clang" | "lld" => matches!(self, Self::Build | Self::RustcPasses),
            "rustc" => self == Self::RustcPasses,
            "node" | "java" => matches!(self, Self::RunJit | Self::RunDeopts),
            _ => panic!("no mode times {name}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Status(i32),
    Signal(i32),
    Hang,
}

#[derive(Clone)]
pub struct Row {
    pub name: String,
    /// It is run by `sh -e`, in a copy of the folder `inputs`.
    pub script: String,
    pub modes: Vec<Mode>,
    pub end: End,
    pub says: &'static str,
    pub timed: Vec<&'static str>,
    pub varying: Vec<&'static str>,
    pub prelude: &'static str,
    pub is_direct: bool,
}

/// A command that succeeds. It is compared under the modes of its group, unless it names its own.
pub fn row(name: &str, script: &str) -> Row {
    Row {
        name: name.into(),
        script: script.into(),
        modes: Vec::new(),
        end: End::Status(0),
        says: "",
        timed: Vec::new(),
        varying: Vec::new(),
        prelude: "",
        is_direct: false,
    }
}

impl Row {
    pub fn under(mut self, modes: &[Mode]) -> Self {
        self.modes = modes.into();
        self
    }

    pub fn fails(mut self, status: i32) -> Self {
        self.end = End::Status(status);
        self
    }

    pub fn dies_of(mut self, signal: i32) -> Self {
        self.end = End::Signal(signal);
        self
    }

    /// One of the streams must have this text, which shows that the row does what it is there for.
    pub fn says(mut self, text: &'static str) -> Self {
        self.says = text;
        self
    }

    /// A profile of this compiler or runtime must be stored, in each mode that can time it.
    pub fn timed(mut self, name: &'static str) -> Self {
        self.timed.push(name);
        self
    }

    /// Files whose names end so differ from run to run anyway, so they only have to be there.
    pub fn varying(mut self, ending: &'static str) -> Self {
        self.varying.push(ending);
        self
    }

    /// These commands run in the shell that starts timevar, so timevar inherits what they set.
    pub fn after(mut self, prelude: &'static str) -> Self {
        self.prelude = prelude;
        self
    }

    /// The script is one command, which timevar starts itself with no shell between them. The two
    /// then share a standard error, so timevar's text around the command's own is not compared.
    pub fn direct(mut self) -> Self {
        self.is_direct = true;
        self
    }
}

/// Puts `group` before each row's name, and gives `modes` to the rows that have none.
pub fn group(group: &str, modes: &[Mode], mut rows: Vec<Row>) -> Vec<Row> {
    for row in &mut rows {
        row.name = format!("{group}/{}", row.name);
        if row.modes.is_empty() {
            row.modes = modes.into();
        }
    }
    rows
}

/// Each row once for LLVM 14 and once for LLVM 19, with that number in place of `{V}`.
pub fn for_each_llvm(rows: Vec<Row>) -> Vec<Row> {
    let of_version = |version| {
        rows.iter().map(move |row| Row {
            name: row.name.replace("{V}", version),
            script: row.script.replace("{V}", version),
            ..row.clone()
        })
    };
    of_version("14").chain(of_version("19")).collect()
}
