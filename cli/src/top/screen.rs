//! `timertree top` on a terminal: redraws the view, and takes keys.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use crossterm::style::{Print, Stylize};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use timertree::__private::viewer::Unreachable;
use timertree_profile::format::options::{Sort, ViewOptions};
use timertree_profile::format::over_time::live::LiveView;

use super::{REFRESH, explain, fetch, options};
use crate::{Outcome, streams};

/// How long to wait for a key before looking for a new profile.
const KEY_WAIT: Duration = Duration::from_millis(100);

/// The view is said to be old once the job has not answered for this long.
const OLD_AFTER: Duration = Duration::from_secs(3);

const SORTS: [(Sort, &str); 4] = [
    (Sort::Total, "total"),
    (Sort::SelfTime, "self"),
    (Sort::Calls, "calls"),
    (Sort::Name, "name"),
];

pub fn is_available() -> bool {
    streams::is_screen() && io::stdin().is_terminal()
}

/// Holds the terminal in raw mode and on its second screen. A drop gives it back, also in a panic.
struct FullScreen;

impl FullScreen {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self;
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            terminal::DisableLineWrap,
            cursor::Hide
        )?;
        Ok(screen)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        let _ = execute!(
            io::stdout(),
            cursor::Show,
            terminal::EnableLineWrap,
            terminal::LeaveAlternateScreen
        );
        let _ = terminal::disable_raw_mode();
    }
}

/// What the user has chosen with the keys.
#[derive(Default)]
struct Choices {
    first_line: usize,
    /// A position in `SORTS`.
    sort: usize,
    is_flat: bool,
    shows_all_threads: bool,
    is_paused: bool,
}

impl Choices {
    /// Returns false if the key means to quit.
    fn press(&mut self, key: KeyEvent, rows: usize) -> bool {
        match key.code {
            KeyCode::Char('q') | KeyCode::Esc => return false,
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
            KeyCode::Down | KeyCode::Char('j') => self.first_line += 1,
            KeyCode::Up | KeyCode::Char('k') => self.first_line = self.first_line.saturating_sub(1),
            KeyCode::PageDown => self.first_line += rows,
            KeyCode::PageUp => self.first_line = self.first_line.saturating_sub(rows),
            KeyCode::Home => self.first_line = 0,
            KeyCode::Char('s') => self.sort = (self.sort + 1) % SORTS.len(),
            KeyCode::Char('f') => self.is_flat ^= true,
            KeyCode::Char('a') => self.shows_all_threads ^= true,
            KeyCode::Char(' ') => self.is_paused ^= true,
            _ => {}
        }
        true
    }

    fn draw(&mut self, view: &LiveView, status: &str) -> io::Result<()> {
        let ((columns, rows), (sort, sort_name)) = (size(), SORTS[self.sort]);
        let options =
            ViewOptions { sort: Some(sort), flat: self.is_flat, ..options(Some(columns)) };
        let mut text = Vec::new();
        view.write(
            &options,
            if self.shows_all_threads { usize::MAX } else { rows / 3 + 1 },
            &mut text,
        )?;
        let text = String::from_utf8_lossy(&text);
        self.first_line = self.first_line.min(text.lines().count().saturating_sub(rows));

        // One write for the whole frame keeps it from flickering.
        let (mut frame, mut lines) = (Vec::new(), text.lines().skip(self.first_line));
        for row in 0..rows as u16 {
            let line = lines.next().unwrap_or("");
            queue!(frame, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine), Print(line))?;
        }
        let keys = format!(
            "{status}q quit  ↑↓ scroll  s sort: {sort_name}  f flat  a all threads  space pause"
        );
        let keys: String = keys.chars().take(columns).collect();
        queue!(
            frame,
            cursor::MoveTo(0, rows as u16),
            Clear(ClearType::CurrentLine),
            Print(keys.reverse())
        )?;
        io::stdout().write_all(&frame).and_then(|()| io::stdout().flush())
    }
}

/// The columns, and the rows above the line of keys.
fn size() -> (usize, usize) {
    let (columns, rows) = streams::screen_size().unwrap_or((80, 24));
    (columns, rows.saturating_sub(1))
}

/// Shows the job until the user quits or the recording ends.
pub fn run(pid: u32, mut view: LiveView) -> Outcome<()> {
    // A job that is stopped must not hold up the keys, so another thread waits for its answers.
    let (sender, answers) = mpsc::sync_channel(0);
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(REFRESH);
            if sender.send(fetch(pid)).is_err() {
                break;
            }
        }
    });
    let screen = FullScreen::enter()?;
    let (mut choices, mut heard) = (Choices::default(), Instant::now());
    // The status that is on the screen, or `None` if the screen must be drawn again.
    let mut drawn = None;
    let cause = loop {
        match answers.try_recv() {
            Ok(Ok(_)) if choices.is_paused => heard = Instant::now(),
            Ok(Ok(profile)) => {
                view.update(profile);
                (heard, drawn) = (Instant::now(), None);
            }
            Ok(Err(Unreachable::Silent)) | Err(_) => {}
            Ok(Err(cause)) => break cause,
        }
        let status = match heard.elapsed() {
            _ if choices.is_paused => "PAUSED  ".into(),
            silence if silence >= OLD_AFTER => format!("NO ANSWER FOR {} s  ", silence.as_secs()),
            _ => String::new(),
        };
        if drawn.as_ref() != Some(&status) {
            choices.draw(&view, &status)?;
            drawn = Some(status);
        }
        if event::poll(KEY_WAIT)? {
            drawn = None;
            if let Event::Key(key) = event::read()?
                && key.kind != KeyEventKind::Release
                && !choices.press(key, size().1)
            {
                return Ok(());
            }
        }
    };
    drop(screen);
    if matches!(cause, Unreachable::Unreadable) {
        return Err(explain(pid, &cause).into());
    }
    streams::print(|out| {
        view.write(&options(streams::width()), usize::MAX, out)?;
        writeln!(out, "\nThe recording of process {pid} has ended. This was its last state.")
    })
}
