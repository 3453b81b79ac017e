//! Dates, zones and formats.

use mrflow::{Error, Session, Settings};

use super::{Folder, printed, refuses};

fn value(expression: &str) -> Result<String, Error> {
    let outcome = Session::new(Settings::default())?.run(expression)?;
    Ok(outcome.tables[0].rows[0][0].to_string())
}

/// Each line is an expression, ` => `, and what it prints.
#[track_caller]
fn check(table: &str) {
    for (expression, expected) in table.trim().lines().map(|line| line.split_once(" => ").unwrap()) {
        assert_eq!(value(expression).as_deref(), Ok(expected), "{expression}");
    }
}

/// The help of an expression that must fail.
#[track_caller]
fn help(expression: &str) -> String {
    value(expression).expect_err(expression).help.clone().unwrap_or_default()
}

#[test]
fn a_date_is_a_type_of_its_own_that_meets_times_in_utc() {
    check(
        r#"
        date("2024-03-09") => 2024-03-09
        date("9/3/2024", "%d/%m/%Y") => 2024-03-09
        date(time("1969-12-31 23:59")) => 1969-12-31
        datetime("2024-03-09 14:30") => 2024-03-09T14:30:00
        time("2024-03-09") => 2024-03-09T00:00:00Z
        date("2024-03-09") == time("2024-03-09") => true
        date("2024-03-09") < "2024-03-09 00:00:01" => true
        date("2024-03-09") in [time("2024-03-09")] => true
        date("2024-03-09") - date("2024-03-08") => 86400
        date("2024-03-09") + 3600 => 2024-03-09T01:00:00
        text([date("2024-03-09"), datetime("2024-03-09 01:00")]) => ["2024-03-09T00:00:00","2024-03-09T01:00:00"]
        epoch(date("1970-01-02")) => 86400
        weekday(date("2024-03-10")) => 7
        (["2024-03-09", "2023-01-02"] | fields d: date | min d) => 2023-01-02"#,
    );
    assert!(help(r#"["2024-03-09T10:00"] | fields d: date"#).contains("date(x)"));
}

#[test]
fn the_ends_of_the_calendar_are_ordinary_dates() {
    check(
        r#"
        date("9999-12-31") => 9999-12-31
        time("9999-12-31 23:59:59.999999") => 9999-12-31T23:59:59.999999Z
        time("31/12/9999", "%d/%m/%Y") => 9999-12-31T00:00:00Z
        time("99991231") => 9999-12-31T00:00:00Z
        time("253402300799", "%s") => 9999-12-31T23:59:59Z
        time("9999-12-31", "America/New_York") => 9999-12-31T05:00:00Z
        time("0001-01-01", "%F") => 0001-01-01T00:00:00Z
        format_time(date("9999-12-31"), "%a %F %j %G-%V %s %Z") => Fri 9999-12-31 365 9999-52 253402214400 UTC
        format_time(time("9999-12-31 12:00"), "%F %R %Z", "Europe/Paris") => 9999-12-31 13:00 CET
        year(date("9999-12-31"), "Asia/Tokyo") => 9999
        date("9999-12-31") - date("9999-12-30") => 86400"#,
    );
    assert!(value(r#"date("9999-12-31") + 86400"#).unwrap_err().message.contains("outside the years"));
}

#[test]
fn a_zone_moves_an_instant_but_never_a_date() {
    check(
        r#"
        format_time(time("2024-03-30T23:30Z"), "%F %R %Z %:z", "Europe/Paris") => 2024-03-31 00:30 CET +01:00
        format_time(time("2024-03-31T01:30Z"), "%R %Z", "Europe/Paris") => 03:30 CEST
        hour(time("2024-07-01T03:00Z"), "America/Los_Angeles") => 20
        minute(time("2024-07-01T03:00Z"), "+05:45") => 45
        day(time("2024-07-01T03:00Z"), "UTC-4") => 30
        date(time("2024-07-01T03:00Z"), "America/Lima") => 2024-06-30
        format_time(date("2024-03-01"), "%F %z", "America/Los_Angeles") => 2024-03-01 -0800
        day(date("2024-03-01"), "Pacific/Honolulu") => 1
        date("2024-03-01", "Pacific/Honolulu") => 2024-03-01
        (["2024-03-01"] | fields d | map format_time(d, "%F", "America/Lima")) => 2024-03-01
        time("2024-07-01 12:00", "Europe/Paris") => 2024-07-01T10:00:00Z
        time("2024-07-01 12:00Z", "Europe/Paris") => 2024-07-01T12:00:00Z
        time(date("2024-07-01"), "Asia/Tokyo") => 2024-06-30T15:00:00Z
        time("2024-03-31 02:30", "Europe/Paris") => 2024-03-31T01:30:00Z
        time("2024-10-27 02:30", "Europe/Paris") => 2024-10-27T00:30:00Z
        hour(time(datetime("2024-07-01 12:00")), "Europe/Paris") => 14"#,
    );
    assert!(help(r#"hour(datetime("2024-07-01 12:00"), "Europe/Paris")"#).contains("time(x)"));
    assert!(help(r#"hour(time("2024-07-01"), "New York")"#).contains("America/New_York"));
    assert!(help(r#"time("2024-07-01", "Europe/Pariss")"#).contains("Europe/Paris"));
}

#[test]
fn reads_zones_as_other_programs_print_them() {
    let one_instant = [
        ("12:00 +0200", "%z"),
        ("12:00 +02:00", "%z"),
        ("12:00 +02", "%z"),
        ("12:00 +0200", "%:z"),
        ("10:00 Z", "%z"),
        ("15:30:00 +05:30:00", "%z"),
        ("10:00 UTC", "%Z"),
        ("10:00 GMT", "%Z"),
        ("12:00 CEST", "%Z"),
        ("06:00 EDT", "%Z"),
        ("03:00 PDT", "%Z"),
        ("07:00 -03", "%Z"),
        ("12:00 UTC+02:00", "%Z"),
        ("18:00 GMT+8", "%Z"),
        ("12:00 Europe/Paris", "%Z"),
        ("12:00 Europe/Paris", "%Q"),
        ("12:00 +02:00[Europe/Paris]", "%z"),
        ("18:00 +0800 CST", "%z %Z"),
        ("10:00 UTC+0000", "%Z%z"),
        ("12:00 GMT+0200 (Central European Summer Time)", "GMT%z (%Z)"),
    ];
    for (text, zone) in one_instant {
        let clock = if text.as_bytes()[5] == b':' { "%T" } else { "%R" };
        check(&format!(r#"time("Jul 1 {text} 2024", "%b %e {clock} {zone} %Y") => 2024-07-01T10:00:00Z"#));
    }
    check(
        r#"
        time("Mon Jul  1 12:00:00 PM CEST 2024", "%a %b %e %I:%M:%S %p %Z %Y") => 2024-07-01T10:00:00Z
        time("2024-07-01T10:00:00.5Z", "%FT%T%.f%z") => 2024-07-01T10:00:00.5Z
        time("2024-10-27 02:30 CET", "%F %R %Z", "Europe/Paris") => 2024-10-27T01:30:00Z
        time("2024-01-01 08:00 CST", "%F %R %Z", "Asia/Shanghai") => 2024-01-01T00:00:00Z
        time("2024-01-01 08:00 CST", "%F %R %Z", "America/Chicago") => 2024-01-01T14:00:00Z
        time("2024-01-01 08:00 IST", "%F %R %Z", "Asia/Kolkata") => 2024-01-01T02:30:00Z
        time("2024-01-01 08:00 CLST", "%F %R %Z", "America/Santiago") => 2024-01-01T11:00:00Z
        time("2024-01-01 08:00 UTC", "%F %R %Z", "America/Santiago") => 2024-01-01T08:00:00Z"#,
    );
    assert!(help(r#"time("2024-01-01 08:00 CST", "%F %R %Z")"#).contains("Asia/Shanghai"));
    assert!(help(r#"time("2024-01-01 08:00 IST", "%F %R %Z")"#).contains("Asia/Kolkata"));
    assert!(value(r#"time("2024-01-01 08:00", "%F %R %z")"#).is_err());
}

#[test]
fn a_format_in_another_style_is_translated_in_the_error() {
    for (pattern, expected) in [
        ("yyyy-MM", "2024-03"),
        ("YYYY-MM-DD", "2024-03-09"),
        ("dd/mm/yy", "09/03/24"),
        ("M/d/y", "03/09/2024"),
        ("yyyyMMdd", "20240309"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-03-09T14:30:05.000+00:00"),
        ("YYYY-MM-DD HH24:MI:SS", "2024-03-09 14:30:05"),
        ("EEE, d MMM yyyy h:mm a", "Sat, 09 Mar 2024 02:30 PM"),
    ] {
        let formatted = |format: &str| format!(r#"format_time(time("2024-03-09 14:30:05"), {format})"#);
        let cure = help(&formatted(&format!("\"{pattern}\"")));
        check(&format!("{} => {expected}", formatted(cure.strip_prefix("write ").unwrap())));
        assert_eq!(help(&format!(r#"time("{expected}", "{pattern}")"#)), cure);
    }
    assert!(help(r#"format_time(time("2024-03-09"), "month")"#).contains("%m the month"));
}

#[test]
fn try_does_not_hide_a_wrong_format_or_zone() {
    let folder = Folder::new();
    folder.write("in.csv", "at,n\n2024-03-09,1\n");
    for (call, part) in [
        (r#"time(at, "yyyy-MM-dd")"#, "%Y-%m-%d"),
        (r#"format_time(at, "yyyy-MM")"#, "%Y-%m"),
        (r#"hour(at, "Paris")"#, "Europe/Paris"),
        (r#"date(datetime(at), "Europe/Paris")"#, "time(x)"),
    ] {
        refuses(&folder, &format!("load \"in.csv\" | map x = try({call})"), &[part]);
    }
}

#[test]
fn a_short_year_needs_its_own_directive() {
    for (text, format) in [
        ("3/11/24", "%m/%d/%Y"),
        ("24-03-11", "%F"),
        ("11 Mar 24 00:00", "%d %b %Y %H:%M"),
        ("110324", "%d%m%Y"),
        ("240311", "%Y%m%d"),
        ("Mar 11 UTC 24", "%b %d %Z %Y"),
    ] {
        let cure = help(&format!(r#"date("{text}", "{format}")"#));
        check(&format!(r#"date("{text}", {}) => 2024-03-11"#, cure.split_once("write ").unwrap().1));
    }
    check(r#"date("20240311", "%Y%m%d") => 2024-03-11"#);
    check(r#"date("3/11/0024", "%m/%d/%Y") => 0024-03-11"#);
}

#[test]
fn a_count_in_a_smaller_unit_is_not_taken_for_seconds() {
    for (count, unit, expected) in [
        ("1700000000123", "milliseconds", "2023-11-14T22:13:20.123Z"),
        ("200000000000", "milliseconds", "1976-05-03T19:33:20Z"),
        ("-631152000000", "milliseconds", "1950-01-01T00:00:00Z"),
        ("1700000000123456", "microseconds", "2023-11-14T22:13:20.123456Z"),
        ("1700000000123456789", "nanoseconds", "2023-11-14T22:13:20.123456789Z"),
    ] {
        let cure = help(&format!(r#"time("{count}", "%s")"#));
        assert!(cure.contains(unit), "{cure}");
        assert_eq!(help(&format!(r#"time("at {count}", "at %s")"#)), cure);
        let cure = cure.split('`').nth(1).unwrap();
        check(&format!(r#"(["{count}"] | fields x | map t = {cure}) => {expected}"#));
    }
    check(r#"time("1700000000.25", "%s") => 2023-11-14T22:13:20.25Z"#);
    check(r#"time("t=1700000000.25", "t=%s%.f") => 2023-11-14T22:13:20.25Z"#);
}

#[test]
fn dates_survive_a_shuffle_and_join_with_text() {
    let folder = Folder::new();
    folder
        .write("in.csv", "ts,n\n2024-03-30T22:30:00Z,1\n2024-03-30T23:30:00Z,10\n2024-03-31T21:59:00Z,100\n");
    folder.write("days.csv", "day,name\n2024-03-31,Easter\n");
    let by_day = r#"load "in.csv" | sum n by day = date(ts, "Europe/Paris")"#;
    assert_eq!(printed(&folder, by_day), "2024-03-30\t1\n2024-03-31\t110\n");
    assert_eq!(
        printed(&folder, &format!(r#"{by_day} | join (load "days.csv") on day"#)),
        "2024-03-31\t110\tEaster\n"
    );
    refuses(
        &folder,
        r#"load "days.csv" | map h = hour(name, "Asia/Tokyo")"#,
        &["days.csv, line 2", "Easter"],
    );
}
