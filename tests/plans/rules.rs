//! Shows the plan after each optimizer rule that changes it, and compares that with tests/plans/snapshots/.
//! After a change that is meant, `INSTA_UPDATE=always cargo test --test plans` renews the snapshots.

use std::collections::BTreeSet;

use mrflow::optimize::{RULES, apply_rules, optimize};
use mrflow::storage::MemoryFileSystem;

use crate::{last_plan, session};

const SCRIPTS: [(&str, &str); 22] = [
    ("word_count", "load 'poem.txt' | split | partition by key % 4 | count | store 'out'"),
    ("folders", "load 'sales' | where year == 2024 and price > 1 | sum price by city"),
    ("secondary_sort", "load 'sales' | sort by city, price desc | reduce items = collect(item) by city"),
    ("already_sorted", "range(0, 9) | count by a = n % 2, b = n % 3 | sort by a, b"),
    ("first_rows", "load 'sales' | sort by price desc | take 3 | map city"),
    ("distinct_values", "load 'sales' | reduce kinds = count_distinct(item) by city"),
    ("lists", "range(1, 9) | emit n % 2, n | reduce mean = values.sum() / len(values)"),
    (
        "fold",
        "range(1, 9) | emit n % 2, n | reduce values.sum(), squares = fold(value, 0, (a, b) => a + b * b)",
    ),
    ("no_combiner", "range(1, 9) | reduce rest = fold(n, (a, b) => abs(a - b)), count()"),
    (
        "subplans",
        "let totals = load 'sales' | sum price by city\ntotals | where sum > (totals | avg sum) | join totals on city",
    ),
    (
        "filter_after_join",
        "load 'orders.csv' | join load 'customers.csv' on customer \
         | where land == 'Peru' and amount > 90 and (item == 'fig' and name == 'Bo' or item == 'tea') | map item, name",
    ),
    (
        "filter_on_keys",
        "range(0, 9) | union range(5, 20) | count by n | left join (range(0, 5) | set half = n / 2) on n \
         | sort by count | where n != 3 and half > 1",
    ),
    (
        "filter_stays",
        "load 'sales' | try set price = price + 1 | full join load 'sales' on city | take 5 | where city == 'Oslo' | map item",
    ),
    ("filter_after_sort", "load 'sales' | sort by price | where city == 'Oslo' | map item"),
    ("cross_join", "range(0, 9) | cross join (range(0, 5) | map m = n) | where n == m"),
    (
        "join_order",
        "range(0, 100) | where n < 7 | map shop = n \
         | join (range(0, 5000) | map sale = n, shop = n % 100) on shop \
         | join (range(0, 90000) | map sale = n % 5000, price = n) on sale | sum price by shop",
    ),
    (
        "needless_cross_join",
        "range(0, 100) | map shop = n | cross join (range(0, 5000) | map item = n) \
         | join (range(0, 90000) | map shop = n % 100, item = n % 5000) on shop, item | count overall",
    ),
    (
        "range_join",
        "load 'orders.csv' | cross join (range(0, 5) | map low = n * 20, high = n * 20 + 20) \
         | where amount >= low and high > amount | count by low",
    ),
    (
        "filter_after_asof_join",
        "range(0, 9) | asof join (range(0, 5) | map m = n) on n >= m | where n > 2 and m != 3 | sum m",
    ),
    ("passed_keys", "range(0, 10) | join (range(0, 90000) | count by n) on n"),
    (
        "in_pipeline",
        "let large = range(0, 9000) | count by n | where count > 1 | map n\nrange(0, 90000) | where n in large",
    ),
    (
        "repeat",
        "[{city: 'Oslo'}] | repeat 3 as known (known | join load 'sales' on city \
         | where price < (load 'sales' | count) | map city = text(item) | distinct)",
    ),
];

#[test]
fn each_rule_changes_the_plan_as_its_snapshot_shows() {
    let files = MemoryFileSystem::default();
    files.put("poem.txt", "to be or not to be\n").unwrap();
    for year in [2023, 2024] {
        files.put(format!("sales/year={year}/a.csv"), "city,item,price\nOslo,fig,3\nLima,pear,2\n").unwrap();
    }
    files.put("orders.csv", "customer,item,amount\n1,fig,95\n").unwrap();
    files.put("customers.csv", "customer,name,land\n1,Bo,Peru\n").unwrap();
    let mut rules_seen = BTreeSet::new();
    for (name, script) in SCRIPTS {
        let mut session = session(&files);
        session.expect_last_script();
        let mut plan = last_plan(&mut session, script);
        let mut in_one_step = plan.clone();
        optimize(&mut in_one_step, true);

        let mut report = format!("{script}\n\n== As bound\n{plan}");
        for rule in RULES {
            let before = plan.clone();
            let notes = apply_rules(&mut plan, &[rule]);
            if plan != before {
                rules_seen.insert(rule.name);
                report += &format!("\n== After `{}`\n", rule.name);
                report.extend(notes.changes.iter().map(|change| format!("# {}\n", change.what)));
                report += &plan.to_string();
            }
        }
        assert_eq!(plan, in_one_step, "{script}");
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, report);
        });
    }
    assert_eq!(rules_seen, RULES.iter().map(|rule| rule.name).collect());
}
