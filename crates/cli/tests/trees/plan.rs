//! What each process of a tree does, and so what the tree must print and how it must end.
//!
//! All of it follows from the seed. Timing decides which races happen, but never their results.

use fastrand::Rng;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

const DEEPEST: u32 = 3;
const FLAG: &str = "--process";

/// Enough to work out a plan again after `exec`.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    pub seed: u64,
    pub depth: u32,
    /// It is false for the root, and for a program that takes over a process from another.
    pub has_bond: bool,
}

impl Identity {
    pub fn root(seed: u64) -> Self {
        Self {
            seed,
            depth: 0,
            has_bond: false,
        }
    }

    fn next(self, random: &mut Rng, has_bond: bool) -> Self {
        Self {
            seed: random.u64(..),
            depth: self.depth + 1,
            has_bond,
        }
    }

    pub fn arguments(self) -> [String; 4] {
        [
            FLAG.into(),
            self.seed.to_string(),
            self.depth.to_string(),
            self.has_bond.to_string(),
        ]
    }

    pub fn from_arguments(arguments: &[String]) -> Option<Self> {
        let [flag, seed, depth, has_bond] = arguments else {
            return None;
        };
        (flag == FLAG).then(|| Self {
            seed: seed.parse().unwrap(),
            depth: depth.parse().unwrap(),
            has_bond: has_bond.parse().unwrap(),
        })
    }
}

/// What passes between a process and its parent. Only one of the two ever stops the other, since
/// otherwise both could be stopped at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bond {
    /// The parent only waits for it.
    Plain,
    /// It begins its steps once the parent has ended or has loaded another program.
    Orphan,
    /// The parent sends it this many of a real-time signal.
    Signalled {
        signal: i32,
        count: u32,
    },
    SignalsParent {
        signal: i32,
        count: u32,
    },
    /// The parent sees it stop, checks that it stays stopped, and continues it.
    Stopped {
        by_itself: bool,
        threads: u32,
    },
    /// The parent stops and continues it this many times, whatever it is doing.
    Interrupted(u32),
    InterruptsParent(u32),
    /// It does nothing but fork on this many threads, until the parent kills it.
    KilledWhileForking {
        threads: u32,
        after_us: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Start {
    Fork,
    ForkAndExec,
    Vfork,
    Spawn,
    /// A `clone` that asks for no `SIGCHLD`, which a tracer is told of as if it made a thread.
    Clone,
}

#[derive(Debug)]
pub enum Step {
    Child(Start, Box<Plan>),
    /// Each of these steps has a thread of its own.
    Threads(Vec<Step>),
    Raise(i32),
}

#[derive(Debug)]
pub enum Last {
    Exit(i32),
    Die(i32),
    Exec(Box<Plan>),
}

/// The thread that ends the program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finisher {
    Main,
    Second,
    SecondAfterMainExits,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sigchld {
    Default,
    Handled,
    Ignored,
}

#[derive(Debug)]
pub struct Plan {
    pub identity: Identity,
    pub bond: Option<Bond>,
    pub sigchld: Sigchld,
    pub steps: Vec<Step>,
    /// How many threads keep starting threads and processes while the program ends.
    pub busy_threads: u32,
    pub finisher: Finisher,
    pub last_after_us: u64,
    pub last: Last,
}

/// The signals that every process counts. Only the last three, the real-time ones, are queued, so
/// the others are only ever raised by a thread for itself. `SIGTSTP` cannot be among them, because
/// a `SIGCONT` discards one that is pending.
pub fn counted_signals() -> [i32; 7] {
    use libc::*;
    [
        SIGUSR1,
        SIGTRAP,
        SIGINT,
        SIGWINCH,
        SIGRTMIN(),
        SIGRTMIN() + 7,
        SIGRTMAX() - 1,
    ]
}

fn one_of<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.u32(..choices.len() as u32) as usize]
}

fn bond(random: &mut Rng) -> Bond {
    let (signal, count) = (one_of(random, &counted_signals()[4..]), random.u32(1..20));
    let (threads, after_us) = (random.u32(..3), random.u64(..3000));
    let bonds = [
        Bond::Plain,
        Bond::Orphan,
        Bond::Signalled { signal, count },
        Bond::SignalsParent { signal, count },
        Bond::Stopped {
            by_itself: random.bool(),
            threads,
        },
        Bond::Interrupted(count),
        Bond::InterruptsParent(count.min(4)),
        Bond::KilledWhileForking {
            threads: threads + 1,
            after_us,
        },
    ];
    one_of(random, &bonds)
}

fn step(random: &mut Rng, of: Identity, may_branch: bool) -> Step {
    use Start::*;
    match random.u32(..6) {
        0 if may_branch => {
            let threads = 0..random.u32(1..4);
            Step::Threads(threads.map(|_| step(random, of, false)).collect())
        }
        2.. if of.depth < DEEPEST => {
            let start = one_of(random, &[Fork, Fork, ForkAndExec, Vfork, Spawn, Clone]);
            Step::Child(start, Plan::of(of.next(random, true)).into())
        }
        _ => Step::Raise(one_of(random, &counted_signals())),
    }
}

impl Plan {
    pub fn of(identity: Identity) -> Self {
        use Finisher::*;
        let random = &mut Rng::with_seed(identity.seed);
        let fatal = [
            libc::SIGKILL,
            libc::SIGTERM,
            libc::SIGALRM,
            libc::SIGRTMIN() + 2,
        ];
        let steps = if identity.depth == 0 { 2..6 } else { 0..4 };
        Self {
            identity,
            bond: identity.has_bond.then(|| bond(random)),
            sigchld: one_of(
                random,
                &[Sigchld::Default, Sigchld::Handled, Sigchld::Ignored],
            ),
            steps: (0..random.u32(steps))
                .map(|_| step(random, identity, true))
                .collect(),
            busy_threads: one_of(random, &[0, 0, 1, 3]),
            finisher: one_of(
                random,
                &[Main, Main, Main, Second, Second, SecondAfterMainExits],
            ),
            last_after_us: random.u64(..1500),
            last: match random.u32(..5) {
                0 => Last::Die(one_of(random, &fatal)),
                1 if identity.depth <= DEEPEST => {
                    Last::Exec(Self::of(identity.next(random, false)).into())
                }
                _ => Last::Exit(random.i32(0..100)),
            },
        }
    }

    fn is_killed(&self) -> bool {
        matches!(self.bond, Some(Bond::KilledWhileForking { .. }))
    }

    pub fn status(&self) -> ExitStatus {
        match &self.last {
            _ if self.is_killed() => ExitStatus::from_raw(libc::SIGKILL),
            Last::Exit(code) => ExitStatus::from_raw(code << 8),
            Last::Die(signal) => ExitStatus::from_raw(*signal),
            Last::Exec(next) => next.status(),
        }
    }

    /// The steps of all its threads.
    fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(|step| match step {
            Step::Threads(steps) => &steps[..],
            step => std::slice::from_ref(step),
        })
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.all_steps().filter_map(|step| match step {
            Step::Child(_, child) => Some(&**child),
            _ => None,
        })
    }

    /// How many of `wanted` this program must get.
    pub fn count_of(&self, wanted: i32) -> u32 {
        let from_parent = match self.bond {
            Some(Bond::Signalled { signal, count }) if signal == wanted => count,
            _ => 0,
        };
        let from_children = self.children().map(|child| match child.bond {
            Some(Bond::SignalsParent { signal, count }) if signal == wanted => count,
            _ => 0,
        });
        let raised = self
            .all_steps()
            .filter(|step| matches!(step, Step::Raise(it) if *it == wanted));
        from_parent + from_children.sum::<u32>() + raised.count() as u32
    }

    /// What this program prints once it has passed its checks.
    pub fn line(&self) -> String {
        format!("passed {}", self.identity.seed)
    }

    /// What the whole tree prints, in no particular order.
    pub fn lines(&self) -> Vec<String> {
        if self.is_killed() {
            return Vec::new();
        }
        let next = match &self.last {
            Last::Exec(next) => Some(&**next),
            _ => None,
        };
        let others = self.children().chain(next).flat_map(Self::lines);
        others.chain([self.line()]).collect()
    }
}
