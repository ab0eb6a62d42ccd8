//! What one node's gaps usually hold, and what has been guessed for them since the last reading.
//!
//! All times are in ticks. They are floats, because they are means and weights.

use crate::tree::Node;
use bytemuck::Zeroable;

/// A new measurement counts for at least this much of a mean.
const WEIGHT: f32 = 1.0 / 8.0;
/// A habit is trusted once this many gaps have been measured for it.
const MEASUREMENTS_NEEDED: u8 = 2;
/// Or else once a reading has corrected this many guesses for it.
const GUESSES_NEEDED: u32 = 8;
/// However steady a habit is, its CPU time is taken to be this uncertain.
const LEAST_ERROR: f32 = 0.02;
/// The bar for an unusual length rises by this factor when a gap passes it, and falls by the second
/// when one does not. About one gap in 230 then passes it.
const BAR_STEPS: (f32, f32) = (1.25, 1.0 - 1.0 / 1024.0);
/// A long gap that comes less often than once in this many gaps is worth measuring each time.
const RARE: f32 = 128.0;

/// The figures of one gap, or a sum or a mean of several.
#[derive(Clone, Copy, Default, Zeroable)]
pub(super) struct Figures {
    pub length: f32,
    /// The waiting follows from this. A float could not tell a long sleep's waiting from its length.
    pub cpu: f32,
    /// The part of the waiting that was for a core.
    pub preempted: f32,
    pub faults: f32,
    /// About how far `cpu` may be out.
    pub error: f32,
}

impl Figures {
    #[inline]
    fn move_by(&mut self, weight: f32, to: impl Fn(f32, f32) -> f32, other: Self) {
        self.length += weight * to(self.length, other.length);
        self.cpu += weight * to(self.cpu, other.cpu);
        self.preempted += weight * to(self.preempted, other.preempted);
        self.faults += weight * to(self.faults, other.faults);
        self.error += weight * to(self.error, other.error);
    }

    #[inline]
    pub fn wait(&self) -> f32 {
        self.length - self.cpu
    }

    #[inline]
    fn is_sleep(&self) -> bool {
        self.wait() > self.length / 2.0
    }
}

/// It fills one cache line, since a thread that has just woken pays for each line that it touches.
#[derive(Clone, Copy, Default, Zeroable)]
#[repr(align(64))]
pub(super) struct Habit {
    usual: Figures,
    /// The sum of the guesses since the last reading, and their number.
    pub guessed: Figures,
    pub guesses: u32,
    pub node: Node,
    /// A longer gap is unusual.
    bar: f32,
    /// The usual number of the thread's gaps from one of these to the next, and the number of the last.
    spacing: f32,
    last_number: u32,
    measurements: u8,
}

impl Habit {
    #[inline]
    pub fn is_known(&self) -> bool {
        self.measurements >= MEASUREMENTS_NEEDED
    }

    /// A lesson may never meet this kind of gap, so its guesses, once corrected, have to do instead.
    #[inline]
    pub fn is_ready_to_form(&self) -> bool {
        !self.is_known() && self.guesses >= GUESSES_NEEDED
    }

    pub fn usually_blocks(&self) -> bool {
        self.usual.wait() - self.usual.preempted > self.usual.length / 4.0
    }

    pub fn is_rare(&self) -> bool {
        self.spacing > RARE
    }

    /// Notes a long gap, which is the thread's `number`th. Returns whether it is a sleep like many
    /// others, so that it cannot be what made a unit one of the slowest.
    #[inline]
    pub fn is_commonplace(&mut self, length: f32, number: u32) -> bool {
        let spacing = number.wrapping_sub(std::mem::replace(&mut self.last_number, number)) as f32;
        self.spacing += (spacing - self.spacing) * if self.spacing == 0.0 { 1.0 } else { WEIGHT };
        let is_below_bar = length <= self.bar;
        self.bar *= if is_below_bar {
            BAR_STEPS.1
        } else {
            BAR_STEPS.0
        };
        // Work pays for its reading, and pre-emptions vary too much to be guessed.
        is_below_bar && !self.is_rare() && self.usually_blocks()
    }

    #[inline]
    pub fn guess(&self, length: f32) -> Figures {
        let usual = self.usual;
        // A sleep takes the same CPU time however long it lasts, and work takes more the longer it is.
        let is_sleep = usual.is_sleep();
        let scale = if is_sleep {
            1.0
        } else {
            length / usual.length.max(1.0)
        };
        let cpu = (usual.cpu * scale).max(0.0).min(length);
        let wait = length - cpu;
        // The same goes for the delay after a sleep, as opposed to a pre-emption.
        let preempted = match usual.preempted > usual.wait() / 2.0 {
            true => wait * usual.preempted / usual.wait().max(1.0),
            false => usual.preempted,
        };
        let unforeseen = if is_sleep {
            0.0
        } else {
            (length - 1.5 * usual.length).max(0.0)
        };
        Figures {
            length,
            cpu,
            preempted: preempted.min(wait),
            faults: usual.faults,
            error: usual.error + LEAST_ERROR * cpu + unforeseen,
        }
    }

    #[inline]
    pub fn add_guess(&mut self, guess: Figures) {
        self.guessed.move_by(1.0, |_, more| more, guess);
        self.guesses += 1;
    }

    /// How likely its guessed gaps are to hold time on the run queue that the guesses lack. Each sleep
    /// may be followed by a `delay`, and all the waiting of a phase that does not sleep may be such time.
    pub fn room_for_delays(&self, delay: f32) -> f32 {
        match self.usual.is_sleep() {
            true => self.guessed.preempted + delay * self.guesses as f32,
            false => self.guessed.wait(),
        }
    }

    pub fn learn(&mut self, measured: Figures) {
        let error = match self.measurements {
            0 => 0.0,
            _ => (measured.cpu - self.guess(measured.length).cpu).abs(),
        };
        if !self.is_known() {
            self.bar = self.bar.max(BAR_STEPS.0 * measured.length);
        }
        self.measurements = self.measurements.saturating_add(1);
        let weight = WEIGHT.max(1.0 / f32::from(self.measurements));
        (self.usual).move_by(weight, |old, new| new - old, Figures { error, ..measured });
    }

    /// How much of a correction to the guesses goes into the habit. Measuring a gap changes it, so this
    /// is what keeps the means true of the gaps that are not measured.
    fn feedback(&self) -> f32 {
        0.5 / self.guesses.max(1) as f32
    }

    /// Adds as much of `wait` to the guesses as they have room for. Returns that, and its pre-empted part.
    pub fn add_wait(&mut self, wait: f32) -> [f32; 2] {
        let guessed = self.guessed;
        let wait = wait.min(guessed.cpu).max(-guessed.wait());
        let share = (guessed.preempted / guessed.wait().max(1.0)).min(1.0);
        self.guessed.cpu -= wait;
        self.usual.cpu = (self.usual.cpu - wait * self.feedback())
            .max(0.0)
            .min(self.usual.length);
        [wait, self.add_preempted(wait * share)]
    }

    /// Makes as much as it can of `time` pre-empted instead of blocked, and returns how much.
    pub fn add_preempted(&mut self, time: f32) -> f32 {
        let blocked = self.guessed.wait() - self.guessed.preempted;
        let time = time.min(blocked).max(-self.guessed.preempted);
        self.guessed.preempted += time;
        let usual = self.usual.preempted + time * self.feedback();
        self.usual.preempted = usual.max(0.0).min(self.usual.wait());
        time
    }

    /// Ends a run of guesses, once those are corrected.
    pub fn forget_guesses(&mut self) {
        if self.is_ready_to_form() {
            (self.usual, self.measurements) = (Figures::default(), MEASUREMENTS_NEEDED);
            (self.usual).move_by(1.0 / self.guesses as f32, |_, sum| sum, self.guessed);
            self.usual.error /= 4.0;
        }
        (self.guessed, self.guesses) = (Figures::default(), 0);
    }
}
