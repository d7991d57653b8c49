//! Messages for people. Colour and progress show only on a terminal.

use std::fmt::Display;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use apps_machinery::text::is_printable;
use indicatif::ProgressBar;

/// For what has failed.
pub const RED: Style = AnsiColor::Red.on_default().bold();
/// For what works.
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
/// For what needs a look.
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// Why the command ends.
pub fn error(message: impl Display) {
    labelled(RED, "error", message);
}

/// What may not be as the user wants it.
pub fn warning(message: impl Display) {
    labelled(YELLOW, "warning", message);
}

/// What else is worth knowing.
pub fn note(message: impl Display) {
    labelled(Style::new().bold(), "note", message);
}

/// Text with colours, for when stdout is taken by something else.
pub fn aside(text: &str) {
    anstream::eprint!("{text}");
}

fn labelled(style: Style, label: &str, message: impl Display) {
    anstream::eprintln!("{style}{label}:{style:#} {}", inert(message));
}

/// Text from charts, files and tenants' objects, with whatever a terminal would act on escaped.
pub fn inert(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        if is_printable(character) { shown.push(character) } else { shown.extend(character.escape_default()) }
    }
    shown
}

/// Shows a spinner while `work` runs. It can change the message.
pub fn progress<T>(message: impl Display, work: impl FnOnce(&ProgressBar) -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(inert(message));
    spinner.enable_steady_tick(Duration::from_millis(120));
    let result = work(&spinner);
    spinner.finish_and_clear();
    result
}

/// A number with its noun: `1 object`, `2 objects`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
