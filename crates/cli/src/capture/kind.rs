//! The kinds of work that the processes of a build do. A record stores its kind by name.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A build tool, such as make, which starts the steps.
    Tool,
    /// A shell or another program that only starts a command, such as `env`.
    Shell,
    /// Setting the build up, or asking a compiler what it can do.
    Configure,
    Compile,
    Link,
    /// Generating code for one part of a link with link-time optimisation.
    Partition,
    Archive,
    /// Anything else.
    Run,
}

const NAMES: [(Kind, &str); 8] = [
    (Kind::Tool, "tool"),
    (Kind::Shell, "shell"),
    (Kind::Configure, "configure"),
    (Kind::Compile, "compile"),
    (Kind::Link, "link"),
    (Kind::Partition, "partition"),
    (Kind::Archive, "archive"),
    (Kind::Run, "run"),
];

impl Kind {
    pub fn name(self) -> &'static str {
        let entry = NAMES.iter().find(|(kind, _)| *kind == self);
        entry.map_or("run", |(_, name)| name)
    }

    /// Whether a script that starts this is a part of the build's structure, and not one piece of work.
    pub fn is_build_work(self) -> bool {
        matches!(
            self,
            Self::Tool | Self::Compile | Self::Link | Self::Archive
        )
    }

    /// A kind that a later release added is taken for `Run`.
    pub fn named(name: &str) -> Self {
        let entry = NAMES.iter().find(|(_, known)| *known == name);
        entry.map_or(Self::Run, |(kind, _)| *kind)
    }
}
