//! A way to build a project, and the edit to it that each kind of advice asks for.

use crate::projects::Project;
use crate::turns::{Seconds, cpu_seconds_of_children, time_in_turns};
use crate::{TIMEVAR, output_of, shell};
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use regex::Regex;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Way<'a> {
    pub project: &'a Project,
    /// It has the project's `sources`.
    work: &'a Path,
    pub is_configured_each_time: bool,
    pub jobs: String,
    link: String,
    options: String,
    /// An earlier build has filled the linker's cache.
    is_warm: bool,
    /// A file with a list of sources, and the source to move to the top of it.
    moves: Vec<(String, String)>,
}

/// A tree that is ready to be built in some way, as often as need be.
pub struct Ready<'a> {
    way: Way<'a>,
    /// It has a copy that stays `unbuilt`. A configured tree knows its path, so all builds run in `tree`.
    folder: tempfile::TempDir,
}

/// What the groups of `pattern` match in `text`. One that takes no part is empty.
pub fn parts<const N: usize>(pattern: &str, text: &str) -> Option<[String; N]> {
    let found = Regex::new(pattern).expect(pattern).captures(text)?;
    let part = |index| found.get(index + 1).map_or("", |it| it.as_str()).into();
    Some(std::array::from_fn(part))
}

/// Moves the line of `source` above the lines of other sources that lead up to it.
fn move_up(list: &Path, source: &str) -> Result<()> {
    let text = std::fs::read_to_string(list)?;
    let mut lines = Vec::from_iter(text.lines());
    let is_entry = |line: &&&str| parts::<0>(r#"^ *['"]?[^ (]+\.(c|cc|h)['"]?,?$"#, line).is_some();
    let at = lines.iter().position(|it| it.contains(source));
    let at = at.with_context(|| format!("{} does not list {source}", list.display()))?;
    let above = lines[..at].iter().rev().take_while(is_entry).count();
    ensure!(above > 0, "{source} is first already");
    lines[at - above..=at].rotate_right(1);
    Ok(std::fs::write(list, lines.join("\n") + "\n")?)
}

impl<'a> Way<'a> {
    pub fn before_advice(project: &'a Project, work: &'a Path) -> Self {
        Self {
            project,
            work,
            is_configured_each_time: project.is_configured_each_time,
            jobs: project.jobs.into(),
            link: project.link.into(),
            options: String::new(),
            is_warm: false,
            moves: Vec::new(),
        }
    }

    /// Does just what the words of `advice` say. Gives a short name for that, and the new way.
    pub fn following(&self, advice: &str) -> Result<(String, Self)> {
        let mut way = self.clone();
        let link =
            "Link with (-.*?)(?: in the place of (-[^ ]+?))?(?:, after its other flags)?[.] [A-Z]";
        let first = "`compile ([^`]+)` started late.* listing it first among .* in ([^ ]+)[.] ";
        let name = if advice.contains("Keep the configured tree") {
            way.is_configured_each_time = false;
            "Keep the configured tree".into()
        } else if let Some([jobs]) = parts("Run it with (-j[0-9]+)", advice) {
            way.jobs = jobs;
            format!("`{}`", way.jobs)
        } else if let Some([option]) = parts("configure with (--[-a-z]+)", advice) {
            way.options += &format!(" {option}");
            format!("`{option}`")
        } else if let Some([new, old]) = parts(link, advice) {
            ensure!(way.link.contains(&old), "the link has no {old}");
            let kept = way.link.split(' ').filter(|&it| it != old);
            way.link = Vec::from_iter(kept.chain([&*new])).join(" ");
            way.is_warm |= advice.contains("a later link with the same code");
            format!("`{new}`")
        } else if let Some([source, list]) = parts(first, advice) {
            way.moves.push((list, source.clone()));
            format!("List `{source}` first")
        } else {
            bail!("this advice cannot be followed: {advice}");
        };
        Ok((name, way))
    }

    pub fn ready(&self) -> Result<Ready<'a>> {
        let (way, folder) = (self.clone(), tempfile::tempdir_in(self.work)?);
        let ready = Ready { way, folder };
        ready.fill_tree_from(&self.work.join("sources"))?;
        for (list, source) in &self.moves {
            move_up(&ready.tree().join(list), source)?;
        }
        if !self.is_configured_each_time {
            ready.run(self.project.configure)?;
        }
        if self.is_warm {
            ready.run(self.project.build)?;
            ready.run(self.project.clean)?;
        }
        std::fs::rename(ready.tree(), ready.folder.path().join("unbuilt"))?;
        Ok(ready)
    }
}

impl Ready<'_> {
    pub fn tree(&self) -> PathBuf {
        self.folder.path().join("tree")
    }

    fn in_tree(&self, mut command: Command) -> Command {
        let variables = [("JOBS", &self.way.jobs), ("LINK", &self.way.link)];
        command.current_dir(self.tree()).envs(variables);
        command.env("OPTIONS", &self.way.options);
        // Meson uses ccache wherever it is installed, and then only the first round would compile.
        command.env("CCACHE_DISABLE", "1");
        command
    }

    fn run(&self, script: &str) -> Result<()> {
        output_of(&mut self.in_tree(shell(script, self.folder.path()))).map(drop)
    }

    fn fill_tree_from(&self, folder: &Path) -> Result<()> {
        let script = r#"rm -rf tree profiles && cp -a "$FROM" tree"#;
        output_of(shell(script, self.folder.path()).env("FROM", folder)).map(drop)
    }

    /// Resets the tree. Gives the command that builds on the `cores` that `taskset` takes, after `prefix`.
    fn build(&self, cores: &str, prefix: &[&str]) -> Result<Command> {
        let project = self.way.project;
        self.fill_tree_from(&self.folder.path().join("unbuilt"))?;
        let script = match self.way.is_configured_each_time {
            true => format!("{} && {}", project.configure, project.build),
            false => project.build.into(),
        };
        let mut command = self.in_tree(Command::new("setsid"));
        command.args(["taskset", "-c", cores]).args(prefix);
        command.args(["sh", "-c", &script]);
        Ok(command)
    }

    /// The seconds of builds without timevar. Each comes with its cores and its expected share of the
    /// longest one's time.
    pub fn race(builds: &[(&Self, &str, f64)]) -> Result<Vec<Seconds>> {
        let commands = builds
            .iter()
            .map(|it| anyhow::Ok((it.0.build(it.1, &[])?, it.2)));
        let seconds = time_in_turns(commands.try_collect()?)?;
        (builds.iter()).try_for_each(|it| it.0.run(it.0.way.project.check))?;
        Ok(seconds)
    }

    /// Gives the folder of the recording, which lasts until the next build.
    pub fn record(&self, cores: &str) -> Result<PathBuf> {
        output_of(&mut self.build(cores, &[&TIMEVAR, "build", "-o", "../profiles", "--"])?)?;
        self.run(self.way.project.check)?;
        Ok(self.folder.path().join("profiles"))
    }

    /// The CPU seconds of another build in the tree, after a change to `header`.
    pub fn rebuild_after_touching(&self, header: &Path) -> Result<f64> {
        output_of(Command::new("touch").arg(header))?;
        let before = cpu_seconds_of_children()?;
        self.run(self.way.project.build)?;
        Ok(cpu_seconds_of_children()? - before)
    }
}
