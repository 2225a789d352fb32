//! `index.html` in a real browser.

use crate::support::{chromium, with_fixture};

/// Shows the report at a phone's width, and writes what it measures into its own title.
const PHONE: &str = r#"<iframe src="study/report/index.html" style="width: 390px; height: 800px; border: 0" onload="
    const page = this.contentDocument, root = page.documentElement;
    const figures = [...page.querySelectorAll('svg')].filter(svg => svg.getBoundingClientRect().width > 200);
    const loads = this.contentWindow.performance.getEntriesByType('resource');
    document.title = [root.scrollWidth <= root.clientWidth, figures.length >= 8, loads.length].join(' ');
"></iframe>"#;

#[test]
#[ignore = "needs Chromium; run by `make test-tools`"]
fn with_tools_the_page_fits_a_phone_loads_nothing_and_prints() {
    let scratch = with_fixture();
    scratch.run(&["report", "study"]);
    scratch.write("phone.html", PHONE);
    let browse = |action: &str, page: &str| chromium(&scratch, action, scratch.path(page));
    let measured = browse("--dump-dom", "phone.html");
    assert!(measured.contains("<title>true true 0</title>"), "{measured}");
    browse("--print-to-pdf=page.pdf", "study/report/index.html");
    assert!(std::fs::read(scratch.path("page.pdf")).unwrap().len() > 50_000);
}
