//! On generated tables, `pivot`, `unpivot`, `describe` and `else store` agree with scripts that use only older stages.

mod common;

use std::sync::Arc;

use common::library_settings;
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};

/// Each script fails if its two sides differ. `t` is the table.
const SCRIPTS: [&str; 7] = [
    "t | pivot max(n) on label by key | drop key | unpivot /./ as label, n | where n != null | map n
       | expect (t | max n by key, label | where max != null | map n = max)",
    "t | pivot count() on label in ['b', 'z', null] by key
       | expect (t | reduce b = count_if(label == 'b'), z = 0, `null` = count_if(label == null) by key)",
    "t | unpivot n, dirty | map key, field, value
       | expect (t | explode ['n', 'dirty'] as field | map key, field, value = if field == 'n' then n else dirty)",
    "t | describe | where field == 'n' | map nulls, distinct, min, max, mean
       | expect (t | reduce nulls = count_if(n == null), distinct = count_distinct(n), min(n), max(n), mean = avg(n))",
    "t | map n = n / 7 | describe | map min = float(min), max = float(max), mean
       | expect (t | reduce min(n / 7), max(n / 7), mean = avg(n / 7))",
    "t | try where dirty > 4 else store 'bad.csv' | count
     load 'bad.csv' | map line_number = number(line_number), key
       | expect (t | where dirty == 'NA' | map line_number, key)",
    "t | sort by key | try set x = dirty + 1 else store 'bad.csv' | count
     load 'bad.csv' | map number(line_number)
       | expect (t | where dirty == 'NA' | set at = line_number | sort by key | map at)",
];

fn table(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::from("key,label,n,dirty\n1,a,1,1\n1,b,2,NA\n");
    for _ in 0..random.usize(20..300) {
        let label = ["a", "b", "c", "d", ""][random.usize(..5)];
        let n = if random.u8(..5) == 0 {
            String::new()
        } else {
            format!("{}.{}", random.i32(-40..40), random.u8(..))
        };
        let dirty = if random.u8(..6) == 0 { "NA".into() } else { random.u8(..10).to_string() };
        text += &format!("{},{label},{n},{dirty}\n", random.u8(..30));
    }
    text
}

#[test]
fn new_stages_agree_with_older_ones() {
    for seed in 0..4 {
        for settings in library_settings() {
            let files = MemoryFileSystem::default();
            files.put("t.csv", table(seed)).unwrap();
            let settings = Settings { split_size: settings.split_size.max(200), ..settings };
            let mut session = Session::with_files(settings, Arc::new(files)).unwrap();
            session.run("let t = load 't.csv'").unwrap();
            for script in SCRIPTS {
                if let Err(error) = session.run(script) {
                    panic!("seed {seed}, {:?}: {script}\n{error}\n{:?}", session.settings(), error.help);
                }
            }
        }
    }
}
