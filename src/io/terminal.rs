//! Shows progress on stderr: as a bar on a terminal, otherwise as a line now and then.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use super::output::printable;
use super::progress::{Activity, Monitor, Observer, Unit};

const REDRAW_EVERY: Duration = Duration::from_millis(200);
const LOG_EVERY: Duration = Duration::from_secs(30);

/// A process has one stderr, so all its bars are drawn together.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

struct Terminal;

/// Clears its bar, and ends the thread that updates it, when dropped.
struct ShownBar {
    bar: ProgressBar,
    _stop: mpsc::Sender<()>,
}

impl Monitor {
    /// Shows progress and warnings on stderr, as the command line does.
    pub fn stderr() -> Self {
        Self::new(Terminal)
    }
}

impl Observer for Terminal {
    /// Control characters are escaped, and a closed stderr is no error.
    fn note(&self, message: &str) {
        BARS.suspend(|| {
            for line in message.lines() {
                let _ = writeln!(std::io::stderr(), "{}", printable(line));
            }
        });
    }

    fn begin(&self, activity: Arc<Activity>) -> Box<dyn Send + Sync> {
        let template = if activity.total.is_some() { "{bar:20} {wide_msg}" } else { "{spinner} {wide_msg}" };
        let bar = BARS.add(activity.total.map_or_else(ProgressBar::no_length, ProgressBar::new));
        bar.set_style(ProgressStyle::with_template(template).expect("a fixed template"));
        let (stop, stopped) = mpsc::channel();
        let shown = ShownBar { bar: bar.clone(), _stop: stop };
        let period = if bar.is_hidden() { LOG_EVERY } else { REDRAW_EVERY };
        std::thread::spawn(move || {
            while stopped.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                let line = describe(&activity, bar.elapsed());
                if bar.is_hidden() {
                    Terminal.note(&line);
                } else {
                    bar.set_position(activity.status().done_before + activity.done());
                    bar.set_message(printable(&line).into_owned());
                }
            }
        });
        Box::new(shown)
    }
}

impl Drop for ShownBar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn describe(activity: &Activity, elapsed: Duration) -> String {
    let amount = |count| match activity.unit {
        Unit::Bytes => HumanBytes(count).to_string(),
        Unit::Items(unit) => format!("{} {unit}", HumanCount(count)),
    };
    let status = activity.status();
    let done = status.done_before + activity.done();
    let rate = activity.done() as f64 / elapsed.as_secs_f64();
    let mut line = format!("{}: {}, {} a second", activity.name, amount(done), amount(rate as u64));
    if let Some(total) = activity.total {
        line += &format!(", {}%", done * 100 / total.max(1));
        let at_this_rate = Duration::try_from_secs_f64(total.saturating_sub(done) as f64 / rate).ok();
        // A stage that sets a status makes its own estimate, and has none at first.
        if let Some(left) = status.time_left.or(at_this_rate.filter(|_| status.detail.is_none())) {
            line += &format!(", {} left", HumanDuration(left));
        }
    }
    if let Some(detail) = status.detail {
        line += &format!("; {detail}");
    }
    line
}
