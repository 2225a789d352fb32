//! The words and markup of the simulated HTML pages.

use super::dice::{Choice, Dice};
use super::names;
use crate::sim::reply::Reply;

const HTML: (&str, &str) = ("Content-Type", "text/html; charset=utf-8");

const WORDS: &[&str] = &[
    "valley", "survey", "winter", "bridge", "ledger", "copper", "orchard", "signal", "harvest", "granite", "letter",
    "ferry", "meadow", "lantern", "council", "timber", "northern", "quiet", "early", "narrow", "yearly", "ancient",
    "crosses", "records", "follows", "shelters", "measures", "joins", "beside", "under", "towards", "and",
];

/// The title and the sentence of a page that says it was not found, in each site's language.
const APOLOGIES: &[(&str, &str)] = &[
    ("Page not found", "We could not find what you asked for."),
    ("404 Not Found", "Check the address and try again."),
    ("Sorry, this page does not exist", "It may have been taken down."),
    ("Seite nicht gefunden", "Bitte prüfen Sie die Adresse."),
    ("Page introuvable", "Veuillez vérifier l'adresse."),
    ("Página no encontrada", "Compruebe la dirección."),
    ("Página não encontrada", "Verifique o endereço."),
    ("Pagina non trovata", "Controlla l'indirizzo."),
    ("Pagina niet gevonden", "Controleer het adres."),
    ("Nie znaleziono strony", "Sprawdź adres."),
    ("Stránka nenalezena", "Zkontrolujte adresu."),
    ("Sidan hittades inte", "Kontrollera adressen."),
    ("Sayfa bulunamadı", "Lütfen adresi kontrol edin."),
    ("Halaman tidak ditemukan", "Periksa kembali alamatnya."),
    ("Страница не найдена", "Проверьте адрес."),
    ("Сторінку не знайдено", "Перевірте адресу."),
    ("الصفحة غير موجودة", "يرجى التحقق من العنوان."),
    ("ページが見つかりません", "アドレスをご確認ください。"),
    ("页面未找到", "请检查网址。"),
    ("페이지를 찾을 수 없습니다", "주소를 확인해 주세요."),
];

/// The title and the sentence of a parked domain. A star stands for its name.
const PARKING: &[(&str, &str)] = &[
    ("This domain is for sale", "Make an offer today."),
    ("* is for sale", "Buy this domain, with safe payment and a quick transfer."),
    ("*", "This domain may be for sale. Ask our brokers."),
    ("This domain has expired", "If you are its owner, renew it with your registrar."),
    ("*", "This domain is parked free of charge."),
    ("Diese Domain steht zum Verkauf", "Machen Sie uns ein Angebot."),
    ("Ce domaine est à vendre", "Faites une offre."),
    ("Este dominio está en venta", "Haga una oferta."),
    ("Домен продается", "Сделайте предложение."),
];

/// The title and some markup of a living article that resembles a dead, parked or walled page.
const LOOKALIKES: &[(&str, &str)] = &[
    ("What happens when a page is not found: the story of an error", "<p>Servers answer 404 Not Found.</p>"),
    ("Flight 404 and the winter timetable", ""),
    ("Lost letters not found after a century of searching", ""),
    ("Farmhouse for sale in the northern valley", "<p>The house is for sale with its orchard.</p>"),
    ("How we chose our name", "<p>A broker wrote to say that this domain is for sale, and we bought it.</p>"),
    ("Just a moment of quiet: notes from the ferry", ""),
    ("Minutes of the council", r#"<form action="/login"><input name="user"><input type="password">Sign in</form>"#),
    ("Write to the survey", r#"<form action="/send"><div class="g-recaptcha"></div></form>"#),
    (
        "The harvest map",
        r#"<noscript>Please enable JavaScript.</noscript><div id="root"></div><script src="/app.js"></script>"#,
    ),
];

/// A page with nothing but what is given.
fn bare(title: &str, head: &str, body: &str) -> String {
    format!("<!doctype html>\n<html><head><title>{title}</title>{head}</head>\n<body>{body}</body></html>\n")
}

/// A page with the menu and the footer that all pages of its site share.
fn framed(dice: Dice, title: &str, head: &str, main: &str) -> String {
    let menu = ["Collections", "Events", "Research", "Visit", "Contact"];
    let menu = menu.map(|item| format!("<li><a href=\"/{}\">{item}</a></li>", item.to_lowercase())).concat();
    let footer = format!("A simulated page of the {} society, which is open on weekdays.", names::subject(dice));
    bare(
        title,
        head,
        &format!("<nav><ul>{menu}</ul></nav><main><h1>{title}</h1>{main}</main><footer>{footer}</footer>"),
    )
}

/// Paragraphs of twelve random words. `text` tells apart the texts of one site.
fn prose(dice: Dice, text: u32, paragraphs: u32) -> String {
    let mut prose = String::new();
    for paragraph in 0..paragraphs {
        let random = dice.roll(Choice::Wording, text.wrapping_mul(65_537).wrapping_add(paragraph));
        prose += "<p>The";
        for word in 0..12 {
            prose.extend([" ", WORDS[(random >> (5 * word)) as usize % WORDS.len()]]);
        }
        prose += ".</p>\n";
    }
    prose
}

/// One living page.
pub(super) struct LivingPage<'a> {
    pub(super) dice: Dice,
    pub(super) number: u32,
    pub(super) title: &'a str,
    pub(super) revision: usize,
}

impl LivingPage<'_> {
    /// Its markup, with from one to eight paragraphs.
    pub(super) fn plain(&self, head: &str) -> String {
        self.write(self.title, head, "", 1 + self.dice.roll(Choice::Length, !self.number) as u32 % 8)
    }

    /// Its markup, of about 100 kB to 2 MB.
    pub(super) fn large(&self) -> String {
        let paragraphs = 1000.0 * 20f64.powf(self.dice.fraction(Choice::Length, !self.number));
        self.write(self.title, "", "", paragraphs as u32)
    }

    pub(super) fn lookalike(&self) -> String {
        let (title, extra) = self.dice.pick(LOOKALIKES, Choice::Title, !self.number);
        self.write(title, "", extra, 20)
    }

    fn write(&self, title: &str, head: &str, extra: &str, paragraphs: u32) -> String {
        let main = format!("{}{extra}<p>Revision {}</p>", prose(self.dice, self.number, paragraphs), self.revision);
        framed(self.dice, title, head, &main)
    }
}

pub(super) fn reply(status: u16, markup: String) -> Reply {
    Reply::new(status, &[HTML], markup)
}

pub(super) fn error(status: u16) -> Reply {
    reply(status, bare("Error", "", &format!("<h1>Error {status}</h1>")))
}

/// A site's words of welcome. `extra` stands before them.
pub(super) fn welcome(dice: Dice, head: &str, extra: &str) -> Reply {
    reply(200, framed(dice, "Welcome", head, &(extra.to_owned() + &prose(dice, u32::MAX, 10))))
}

pub(super) fn apology(dice: Dice) -> Reply {
    let (title, sentence) = dice.pick(APOLOGIES, Choice::Missing, 1);
    reply(200, framed(dice, title, "", &format!("<p>{sentence}</p>")))
}

pub(super) fn parked(dice: Dice) -> Reply {
    let (title, sentence) = dice.pick(PARKING, Choice::Missing, 2);
    let title = title.replace('*', &names::domain(dice));
    reply(200, bare(&title, "", &format!("<h1>{title}</h1><p>{sentence}</p>")))
}

pub(super) fn shell(dice: Dice) -> Reply {
    let bodies = [
        r#"<div id="root"></div><script src="/static/main.js"></script>"#,
        r#"<noscript>This site needs JavaScript.</noscript><div id="app"></div><script src="/app.js"></script>"#,
        r#"<app-root>Loading...</app-root><script type="module" src="/main.js"></script>"#,
    ];
    reply(200, bare("Catalogue", "", dice.pick(&bodies, Choice::Missing, 3)))
}

/// Each status has the marks of another kind of service.
pub(super) fn challenge(status: u16) -> Reply {
    let script = r#"<script src="/cdn-cgi/challenge-platform/h/g/orchestrate/chl_page/v1"></script>"#;
    match status {
        202 => Reply::new(202, &[("x-amzn-waf-action", "challenge")], ""),
        403 => Reply::new(403, &[HTML, ("cf-mitigated", "challenge")], bare("Just a moment...", "", script)),
        503 => reply(503, bare("Just a moment...", "", &format!("<p>Checking your browser.</p>{script}"))),
        _ => {
            let puzzle = r#"<script id="anubis_challenge" type="application/json">{"difficulty": 4}</script>"#;
            reply(status, bare("Making sure you're not a bot!", puzzle, "<p>Calculating...</p>"))
        }
    }
}

pub(super) fn sign_in() -> Reply {
    let form = r#"<form method="post"><input name="user"><input type="password"><button>Sign in</button></form>"#;
    reply(200, bare("Sign in", "", form))
}

pub(super) fn consent() -> Reply {
    let form =
        r#"<p>We use cookies.</p><form method="post"><button>Accept all</button><button>Reject all</button></form>"#;
    reply(200, bare("Before you continue", "", form))
}

/// A page that holds only a `meta` refresh.
pub(super) fn refresh(url: &str) -> Reply {
    reply(200, bare("Redirecting", &format!("<meta http-equiv=\"refresh\" content=\"0; url={url}\">"), ""))
}
