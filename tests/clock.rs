//! `now()` is fixed for one run, and nothing that a session keeps may carry it into the next.

use mrflow::session::{Session, Settings};

fn at(now: &str) -> Settings {
    Settings { threads: 1, now: Some(now.parse().unwrap()), ..Settings::default() }
}

fn first_value(session: &mut Session, script: &str) -> String {
    session.run(script).unwrap().tables[0].rows[0][0].to_string()
}

#[test]
fn today_follows_the_zone() {
    let mut session = Session::new(at("2024-03-09T23:30:00Z")).unwrap();
    assert_eq!(first_value(&mut session, "today()"), "2024-03-09");
    assert_eq!(first_value(&mut session, "['Asia/Tokyo'] | map today(line)"), "2024-03-10");
}

#[test]
fn a_let_gets_the_time_of_each_run() {
    let mut session = Session::new(at("2024-03-09")).unwrap();
    session.run("let day = today(); day").unwrap();
    session.run("let kept = range(0, 3) | count by d = day; let latest = kept | max d").unwrap();
    assert_eq!(first_value(&mut session, "latest"), "2024-03-09");
    session.change_settings(at("2024-03-10T01:00:00+02:00")).unwrap();
    assert_eq!(first_value(&mut session, "now()"), "2024-03-09T23:00:00Z");
    session.change_settings(at("2024-03-11")).unwrap();
    assert_eq!(first_value(&mut session, "latest"), "2024-03-11");
}

#[test]
fn kept_rows_follow_the_real_clock() {
    let mut session = Session::new(Settings { threads: 1, ..Settings::default() }).unwrap();
    let first = first_value(&mut session, "let kept = range(0, 3) | reduce t = max(now()); kept");
    while first_value(&mut session, "now()") == first {}
    assert_eq!(first_value(&mut session, "kept | map t == now()"), "true");
}
