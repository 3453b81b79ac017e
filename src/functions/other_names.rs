//! What mrflow writes for the functions of SQL, DuckDB, pandas, Spark, Excel, Miller and other tools.

/// Names that mean a function which takes the same arguments here. Case and `_` do not count in any name.
const SYNONYMS: &[(&str, &str)] = &[
    ("mean average", "avg"),
    ("length size strlen charlength characterlength arraylength cardinality", "len"),
    ("int integer tonumber tonumeric value decimal", "number"),
    ("double tofloat", "float"),
    ("boolean tobool", "bool"),
    ("str string tostring", "text"),
    ("strip btrim", "trim"),
    ("tokenize", "words"),
    ("tolowercase tolower lcase", "lower"),
    ("touppercase toupper ucase", "upper"),
    ("concatenate", "concat"),
    ("startswith prefix", "starts_with"),
    ("endswith suffix", "ends_with"),
    ("strsplit stringsplit splitax stringtoarray", "split"),
    ("substitute regexpreplace regexreplace gsub gssub", "replace"),
    ("regexpextract regexpsubstr regextract regexextract", "extract"),
    ("regexpextractall findall", "extract_all"),
    ("ceiling", "ceil"),
    ("arcsin", "asin"),
    ("arccos", "acos"),
    ("arctan", "atan"),
    ("arctan2", "atan2"),
    ("toradians deg2rad", "radians"),
    ("todegrees rad2deg", "degrees"),
    ("rand urand", "random"),
    ("bitand bitwiseand", "bit_and"),
    ("bitor bitwiseor", "bit_or"),
    ("bitxor bitwisexor xor", "bit_xor"),
    ("bitnot bitwisenot", "bit_not"),
    ("bitcount popcount", "bit_count"),
    ("shiftleft bitlshift", "shift_left"),
    ("shiftright bitrshift", "shift_right"),
    ("sha2", "sha256"),
    ("urldecode unquote decodeuricomponent", "url_decode"),
    ("urlencode encodeurl encodeuricomponent", "url_encode"),
    ("normalise nfcnormalize", "normalize"),
    ("fromjson parsejson jsonparse jsondecode loads", "json"),
    ("tojson jsonencode dumps stringify", "to_json"),
    ("strftime dateformat tochar formatdate formattime", "format_time"),
    ("strptime todatetime timestamp parsetime", "time"),
    ("todate datevalue", "date"),
    ("currentdate curdate", "today"),
    ("currenttimestamp getdate sysdate systime utcnow", "now"),
    ("unixtimestamp tounixtime gmt2sec", "epoch"),
    ("fromunixtime sec2gmt fromtimestamp timestampseconds", "from_epoch"),
    ("isodow isoweekday", "weekday"),
    ("weekofyear isoweek isoweeknum weeknum", "week"),
    ("dayofmonth", "day"),
    ("edate", "add_months"),
    ("nunique countdistinct distinctcount ndistinct uniqexact", "count_distinct"),
    ("approxdistinct approxnunique uniq hll", "approx_count_distinct"),
    ("counta listcount", "count"),
    ("std stdev sd stddevsamp", "stddev"),
    ("variance varsamp", "var"),
    ("cov covariance covarsamp", "covar"),
    ("cor correl correlation pearson", "corr"),
    ("quantile quantilecont percentilecont percentileapprox approxquantile", "percentile"),
    ("argmax", "max_by"),
    ("argmin", "min_by"),
    ("anyvalue firstvalue", "first"),
    ("lastvalue", "last"),
    ("boolor", "any"),
    ("booland every", "all"),
    ("list arrayagg collectlist grouparray tolist", "collect"),
    ("distinct collectset listdistinct arraydistinct", "unique"),
    ("histogram counter", "tally"),
    ("sorted listsort arraysort sortarray", "sort"),
    ("intersect listintersect arrayintersect", "intersection"),
    ("arrayunion", "union"),
    ("except arrayexcept setdiff", "difference"),
    ("transform listtransform apply", "map"),
    ("listfilter", "filter"),
    ("sequence generateseries arange", "range"),
];

/// Names whose work is written in another way.
const ADVICE: &[(&str, &str)] = &[
    ("coalesce ifnull nvl fillna fillnull", "write `x ?? y`, which is y where x is null"),
    ("isnull isna isblank isempty", "write `x == null`, or `x ?? y` to replace a null"),
    ("notnull notna isnotnull isnotempty dropna", "write `x != null`, as in `where x != null`"),
    ("nullif", "write `if x == y then null else x`"),
    (
        "iif iff ifelse when case ifs switch decode",
        "write `if c then a else b`, or `match x { 1 => a, _ => b }`",
    ),
    ("iferror trycast safecast", "write `try(number(x)) ?? 0`; `try` gives null where its argument fails"),
    (
        "cast astype convert",
        "convert with `number(x)`, `float(x)`, `text(x)`, `bool(x)`, `date(x)` or `time(x)`",
    ),
    ("isin arraycontains listcontains", "write `x in [1, 2]`"),
    ("between", "write `x >= low and x <= high`"),
    (
        "like ilike rlike regexplike regexpmatches matches",
        "write `x ~ /regex/`, or `x ~ /regex/i` to ignore case",
    ),
    (
        "substr substring mid slice",
        "write `x[start..end]`; positions start at 0, and the end is not included",
    ),
    ("left", "write `x[..n]` for the first n characters"),
    ("right", "write `x[-n..]` for the last n characters"),
    (
        "instr strpos position locate charindex find search index indexof listposition arrayposition",
        "write `index_of(x, part)`; positions start at 0, and it is null if there is none",
    ),
    ("splitpart", "write `split(x, \",\")[0]`; positions start at 0"),
    (
        "lpad leftpad padleft padstart rjust zfill",
        "write `f\"{x:06}\"` for zeros, or `f\"{x:>6}\"` for spaces",
    ),
    ("rpad rightpad padright padend ljust", "write `f\"{x:<6}\"`"),
    ("printf sprintf fmtnum formatnumber formatstring", "write `f\"{x:,.2f}\"`, or `format(x, \",.2f\")`"),
    ("hex tohex hexfmt dec2hex", "write `format(x, \"x\")`"),
    ("ltrim lstrip", "write `replace(x, /^\\s+/, \"\")`, or `trim(x)` for both ends"),
    ("rtrim rstrip", "write `replace(x, /\\s+$/, \"\")`, or `trim(x)` for both ends"),
    ("stripaccents unaccent", "write `replace(normalize(x, \"NFD\"), /\\p{M}/, \"\")`"),
    ("concatws textjoin arraytostring arrayjoin joinv", "write `[a, b].join(\",\")`"),
    ("stringagg groupconcat listagg", "write `collect(x).join(\",\")`"),
    ("jsonextract jsonextractstring jsonvalue getjsonobject", "write `json(x).key`"),
    ("power", "write `pow(x, y)` for a float, or `exact_pow(x, n)` for an exact number"),
    ("log", "write `ln(x)`, `log2(x)` or `log10(x)`"),
    ("cot", "write `1 / tan(x)`"),
    ("isinf isnan isfinite", "a float is always finite here; `try(float(x))` is null for `inf` and `NaN`"),
    ("mad", "write `set m = median(x) | reduce median(abs(x - m))`"),
    ("sem", "write `stddev(x) / sqrt(count(x))`"),
    ("subtract", "write `x - y`"),
    ("sha sha1 sha512 crc32", "the digests are `md5(x)` and `sha256(x)`"),
    ("todays", "write `days(n)` for a period of n days"),
    ("mapcontains haskey", "write `r.k != null`"),
    ("keys mapkeys jsonkeys", "write `entries(r).map(pair => pair[0])`"),
    ("mapextract", "write `r.k`, or `r[k]` if the key is computed"),
    ("mod pmod", "write `x % y`"),
    ("div quotient", "write `x // y`"),
    ("sign sgn signum", "write `if x > 0 then 1 else if x < 0 then -1 else 0`"),
    ("clip clamp", "write `least(greatest(x, low), high)`"),
    ("trunc truncate", "write `floor(x)` or `ceil(x)` for a number, or `start_of(t, \"month\")` for a time"),
    (
        "datetrunc timebucket resample toperiod tostartofmonth tostartofweek",
        "write `start_of(t, \"month\")`, or another unit such as \"week\" or \"15 minutes\"",
    ),
    (
        "dateadd datesub timestampadd adddate interval timedelta dateoffset relativedelta",
        "write `t + days(30)` or `t - months(1)`; there are also `years`, `weeks`, `hours`, `minutes` and `seconds`",
    ),
    (
        "datediff datedif timestampdiff age",
        "write `days_between(start, end)`, `months_between` or `years_between`; `end - start` gives seconds",
    ),
    ("datepart", "write `year(t)`, `quarter(t)`, `month(t)`, `week(t)`, `day(t)`, `hour(t)` or `minute(t)`"),
    ("dayofweek dow", "write `weekday(t)`, which is 1 for Monday and 7 for Sunday"),
    ("dayofyear", "write `days_between(start_of(t, \"year\"), t) + 1`"),
    ("dayname monthname", "write `format_time(t, \"%A\")` for the day, or `\"%B\"` for the month"),
    ("lastday eomonth", "write `start_of(t, \"month\") + months(1) - days(1)`"),
    ("makedate", "write `date(f\"{y}-{m:02}-{d:02}\")`"),
    ("totimestamp", "write `time(x, format)` for text, or `from_epoch(n)` for seconds since 1970"),
    (
        "epochms unixmillis timestampmillis fromepochms",
        "write `from_epoch(n, \"ms\")` to get a time, or `epoch(t, \"ms\")` to get the milliseconds",
    ),
    (
        "timezone converttz tzconvert fromutctimestamp",
        "write `datetime(t, \"Europe/Paris\")` for the local time",
    ),
    ("rownumber cumcount", "write `scan n = count()`, and add `per k` to count in each group"),
    ("cumsum cumulativesum runningsum rsum", "write `scan total = sum(x)`"),
    ("cummax cummin", "write `scan best = max(x)`, or `min(x)`"),
    ("shift shiftlag shiftlead", "write `scan before = lag(x)`, or `scan after = lead(x)`"),
    ("diff delta pctchange", "write `scan change = x - lag(x)`"),
    ("ffill fillforward forwardfill filldown locf", "write `scan x = fill(x)`"),
    ("rolling rollingmean rollingsum movingaverage movingavg", "write `scan mean = avg(x) over 20`"),
    ("denserank", "write `scan place = dense_rank(x)`"),
    (
        "percentrank cumedist ntile qcut",
        "sort the rows, then write `scan place = count() | set share = place / count()`",
    ),
    ("countif countifs", "write `count_if(x > 0)`"),
    ("sumif sumifs", "write `sum(if c then x else null)`, or put a `where` before the `sum`"),
    ("avgif averageif averageifs", "write `avg(if c then x else null)`, or put a `where` before the `avg`"),
    ("sumproduct", "write `sum(x * y)`"),
    (
        "varpop stddevpop covarpop",
        "`var`, `stddev` and `covar` are for a sample; for a population, write `var(x) * (count(x) - 1) / count(x)`",
    ),
    ("valuecounts", "write the stage `count by x`"),
    ("groupby agg", "write the stage `reduce total = sum(x) by k`"),
    ("dropduplicates", "write the stage `distinct`, or `take 1 per k`"),
    ("nlargest", "write the stage `top 10 by x`"),
    ("head limit", "write the stage `take 10`, or `xs.take(10)` for a list"),
    ("vlookup xlookup lookup", "write the stage `left join other on k`"),
    ("unnest explode", "write the stage `explode xs as x`"),
    ("columns", "write `each(/regex/)`, as in `reduce avg(each(/^wk/))`"),
    ("pivot pivottable crosstab", "write the stage `pivot avg(x) on column by k`"),
    ("unpivot melt stack", "write the stage `unpivot /^wk/ as name, value`"),
    ("describe summarize summary", "write the stage `describe`"),
    ("rename withcolumnrenamed alias", "write the stage `rename new = old`"),
];

/// The help for an unknown function, if another tool has a function of that name.
pub fn help_for_other_name(name: &str) -> Option<String> {
    let name = name.to_lowercase().replace('_', "");
    let find = |table: &[(&str, &'static str)]| {
        table.iter().find(|(names, _)| names.split(' ').any(|other| other == name)).map(|&(_, found)| found)
    };
    find(SYNONYMS).map(|function| format!("did you mean `{function}`?")).or(find(ADVICE).map(String::from))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::functions::{aggregate, function};

    #[test]
    fn each_synonym_exists_and_each_name_is_listed_once() {
        for (_, name) in SYNONYMS {
            let is_form = ["map", "filter", "range"].contains(name);
            assert!(function(name).is_some() || aggregate(name).is_some() || is_form, "{name}");
        }
        let mut seen = hashbrown::HashSet::new();
        for name in SYNONYMS.iter().chain(ADVICE).flat_map(|(names, _)| names.split(' ')) {
            assert!(seen.insert(name), "{name}");
        }
    }
}
