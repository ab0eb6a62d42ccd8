//! `timevar top`: running processes, watched in a terminal.

use crate::import::watch;
use crate::top::dashboard::{self, Controls};
use crate::top::live::LiveFolder;
use crate::top::rates::ORDERS;
use anyhow::{Result, ensure};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

const REDRAW_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(
    after_help = "The processes must have TIMEVAR_OUT=DIR set. TIMEVAR_INTERVAL=1s has them store more often.\n\nExample:\n  timevar top /var/lib/timevar"
)]
pub struct Options {
    /// The processes' TIMEVAR_OUT
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

/// Acts on a key. Gives false if it is one that quits.
fn press(controls: &mut Controls, key: KeyEvent) -> bool {
    let choices = &mut controls.choices;
    match (key.code, controls.is_typing) {
        (KeyCode::Char('c'), _) if key.modifiers == KeyModifiers::CONTROL => return false,
        (KeyCode::Esc, _) => (choices.filter, controls.is_typing) = (String::new(), false),
        (KeyCode::Enter, true) => controls.is_typing = false,
        (KeyCode::Backspace, true) => _ = choices.filter.pop(),
        (KeyCode::Char(letter), true) => choices.filter.push(letter),
        (KeyCode::Char('q'), _) => return false,
        (KeyCode::Char('/'), _) => controls.is_typing = true,
        (KeyCode::Char('s'), _) => choices.order = (choices.order + 1) % ORDERS.len(),
        (KeyCode::Char('t'), _) => choices.is_flat ^= true,
        (KeyCode::Char('p' | ' '), _) => controls.is_paused ^= true,
        _ => {}
    }
    true
}

fn show_until_quit(terminal: &mut ratatui::DefaultTerminal, folder: &Path) -> Result<()> {
    let (mut profiles, mut controls) = (LiveFolder::default(), Controls::default());
    loop {
        if !controls.is_paused {
            profiles.scan(folder)?;
        }
        terminal
            .draw(|frame| dashboard::draw(frame, &profiles.view(&controls.choices), &controls))?;
        // A paused screen waits for a key. Redrawing it would show its files growing stale.
        if (controls.is_paused || event::poll(REDRAW_EVERY)?)
            && let Event::Key(key) = event::read()?
            && !press(&mut controls, key)
        {
            return Ok(());
        }
    }
}

pub fn main(options: &Options) -> Result<()> {
    watch::check_folder(&options.folder)?;
    ensure!(
        std::io::stdout().is_terminal(),
        "top needs a terminal. `timevar report` prints the same folder once"
    );
    let result = show_until_quit(&mut ratatui::try_init()?, &options.folder);
    ratatui::restore();
    result
}
