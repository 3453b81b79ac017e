//! The exercises of the course, two for each lesson. No two different files have the same name, so that a
//! student can keep the whole course in one folder.

use super::{Exercise, ExerciseInput, Requirement};

const CUSTOMERS_AND_ORDERS: &[ExerciseInput] = &[
    ExerciseInput {
        name: "customers.csv",
        shown: "id,name\n1,Ada\n2,Bo\n3,Cy\n",
        hidden: "id,name\n7,Gus\n4,Di\n6,Flo\n5,Ed\n",
    },
    ExerciseInput {
        name: "orders.csv",
        shown: "customer,amount\n3,10\n1,4\n3,5\n",
        hidden: "customer,amount\n6,2\n9,50\n6,2\n4,1.5\n",
    },
];

const FLIGHTS: &[ExerciseInput] = &[ExerciseInput {
    name: "flights.txt",
    shown: "oslo rome\nrome cairo\ncairo oslo\nlima oslo\n",
    // The shortest route to quito has 20 flights, which is the most that the tasks allow.
    hidden: "oslo bern\nbern kyiv\nkyiv doha\ndoha pune\npune suva\noslo kyiv\nsuva bern\nlima suva\n\
             suva apia\napia lome\nlome accra\naccra dakar\ndakar rabat\nrabat tunis\n\
             tunis sofia\nsofia riga\nriga minsk\nminsk baku\nbaku delhi\ndelhi dhaka\n\
             dhaka hanoi\nhanoi seoul\nseoul tokyo\ntokyo quito\n",
}];

const METERS: &[ExerciseInput] = &[ExerciseInput {
    name: "meters.txt",
    shown: "north 12\nsouth n/a\nnorth 3\nsouth 8\neast\n",
    hidden: "west 1.5\nwest 2 kWh\nnorth ?\nwest -1\nsouth 100\nsouth error\n",
}];

pub static EXERCISES: &[Exercise] = &[
    Exercise {
        name: "1a",
        title: "Upper and lower case",
        task: "Count the words of `rhyme.txt`. Words that differ only in upper and lower case are the same \
               word. Print each word in lower case, with its count, in alphabetical order. A line may be \
               empty, and there may be extra spaces.",
        inputs: &[ExerciseInput {
            name: "rhyme.txt",
            shown: "Tea for me\ntea for you\nTEA\n",
            hidden: "Rain RAIN go\n\n  Go  away rain\n",
        }],
        expected: "for\t2\nme\t1\ntea\t3\nyou\t1\n",
        requirement: None,
        hints: [
            "Change each word to lower case before the shuffle. The function `lower` does that.",
            "Emit `(lower(w), 1)` for each word. Or, in the short form, put `set line = lower(line)` \
             before `split`.",
        ],
        solution: "load \"rhyme.txt\"\n\
                   | emit (lower(w), 1) for w in split(line)\n\
                   | reduce emit (key, values.sum())",
    },
    Exercise {
        name: "1b",
        title: "The most frequent long words",
        task: "Look at the words of `diary.txt` that have four letters or more. Print the two most \
               frequent of them, with their counts. Print the more frequent one first. All words are in \
               lower case, and there is no tie for the first or the second place.",
        inputs: &[ExerciseInput {
            name: "diary.txt",
            shown: "a windy day a rainy day\nwindy and cold and windy\na cold day\n",
            hidden: "so hot so very hot\nsunny very sunny so sunny\nhot sunny morning so hot\n",
        }],
        expected: "windy\t3\ncold\t2\n",
        requirement: None,
        hints: [
            "After the stage `split`, the word is in the field `key`, and `len(key)` is its length.",
            "Keep the long words with `where`. Then use `count`, and then `top 2 by count`.",
        ],
        solution: "load \"diary.txt\"\n\
                   | split\n\
                   | where len(key) >= 4\n\
                   | count\n\
                   | top 2 by count",
    },
    Exercise {
        name: "2a",
        title: "Anagrams",
        task: "Each line of `words.txt` is a different word in lower case. Two words are anagrams if they \
               have the same letters, each the same number of times. For each group of anagrams, print its \
               letters in alphabetical order. Then print its words in the order of the file, with spaces \
               between them. A group may have only one word. Sort the rows by the letters.",
        inputs: &[ExerciseInput {
            name: "words.txt",
            shown: "tea\nnap\neat\npan\nate\nbee\n",
            hidden: "stop\nloop\npots\npolo\nlop\ntops\n",
        }],
        expected: "aet\ttea eat ate\nanp\tnap pan\nbee\tbee\n",
        requirement: Some(Requirement::OneJob),
        hints: [
            "Find a key that is the same for all anagrams of a word. The shuffle then brings them \
             together.",
            "`chars(line).sort().join(\"\")` is such a key. Emit it with the word as the value. In the \
             reducer, use `values.join(\" \")`.",
        ],
        solution: "load \"words.txt\"\n\
                   | emit (chars(line).sort().join(\"\"), line)\n\
                   | reduce words = values.join(\" \")",
    },
    Exercise {
        name: "2b",
        title: "An inverted index",
        task: "For each word in the files of the folder `pages`, print the word and the names of the files \
               that contain it. Put spaces between the names. A word may appear several times in a file, \
               but print each name only once. The words and the names must be in alphabetical order.",
        inputs: &[
            ExerciseInput { name: "pages/a.txt", shown: "owls hunt\nowls sleep\n", hidden: "bees hum\n" },
            ExerciseInput {
                name: "pages/b.txt",
                shown: "cats sleep\n",
                hidden: "hum hum\nbees dance\nhum\n",
            },
        ],
        expected: "cats\tb.txt\nhunt\ta.txt\nowls\ta.txt\nsleep\ta.txt b.txt\n",
        requirement: Some(Requirement::OneJob),
        hints: [
            "Every loaded row has the field `file`, and `basename(file)` is that name without its folder.",
            "Emit `(w, basename(file))` for each word. In the reducer, `values.unique()` removes the \
             repeated names.",
        ],
        solution: "load \"pages\"\n\
                   | emit (w, basename(file)) for w in split(line)\n\
                   | reduce files = values.unique().join(\" \")",
    },
    Exercise {
        name: "3a",
        title: "The mean price of a cup",
        task: "Each line of `orders.txt` has a drink, a number of cups, and the price of one cup. The \
               number of cups is at least 1, and a price may have decimals. For each drink, in alphabetical \
               order, print the mean price of all its cups. Round it to two decimal places with `fixed`.",
        inputs: &[ExerciseInput {
            name: "orders.txt",
            shown: "tea 9 2.00\ncocoa 2 3.50\ntea 1 4.00\n",
            hidden: "chai 1 1.00\nmate 3 2.00\nchai 2 2.50\nchai 5 3.00\nmate 1 5.00\n",
        }],
        expected: "cocoa\t3.50\ntea\t2.20\n",
        requirement: Some(Requirement::Combiner),
        hints: [
            "`avg price` gives an order of one cup the same weight as an order of nine cups. Which two \
             totals do you need?",
            "Divide `sum(cups * price)` by `sum(cups)`. `fixed(x, 2)` gives the two decimal places.",
        ],
        solution: "load \"orders.txt\"\n\
                   | fields drink, cups, price\n\
                   | reduce mean = fixed(sum(cups * price) / sum(cups), 2) by drink",
    },
    Exercise {
        name: "3b",
        title: "A reducer that has a combiner",
        task: "Each line of `weather.txt` has a city and a temperature. For each city, in alphabetical \
               order, print its highest temperature minus its lowest. A temperature may be negative, and \
               may have decimals. A city may have only one temperature. The reducer `values.map(x => x - \
               values.min()).max()` gives the right result. But it has no combiner, because a map task does \
               not know the lowest temperature of all.",
        inputs: &[ExerciseInput {
            name: "weather.txt",
            shown: "oslo -3\nlima 19\noslo 12\nlima 22\noslo 5\n",
            hidden: "pune 30\nbern 9\nbern 10\nbern -0.5\n",
        }],
        expected: "lima\t3\noslo\t15\n",
        requirement: Some(Requirement::Combiner),
        hints: [
            "Which two numbers must a map task remember for each city?",
            "`max(x)` and `min(x)` have combiners. So does any expression that is made from them.",
        ],
        solution: "load \"weather.txt\"\n\
                   | fields city, degrees\n\
                   | reduce gap = max(degrees) - min(degrees) by city",
    },
    Exercise {
        name: "4a",
        title: "Choose the part for each country",
        task: "Each line of `sales.txt` has a country and a whole amount. Store each country with its \
               total in the folder `out`. Put `no` and `se` in part 0, `pe` in part 1, and all other \
               countries in part 2. Each part must be in alphabetical order. A part may be empty.",
        inputs: &[ExerciseInput {
            name: "sales.txt",
            shown: "se 4\npe 7\njp 1\nno 2\nse 5\n",
            hidden: "ke 3\nno 1\nbr 2\nke 4\nnz 6\n",
        }],
        expected: "==> out/part-r-00000 <==\nno\t2\nse\t9\n==> out/part-r-00001 <==\npe\t7\n\
                   ==> out/part-r-00002 <==\njp\t1\n",
        requirement: Some(Requirement::OneJob),
        hints: [
            "First compute the totals. Then choose the part with `partition by match`, and end with `store \
             \"out\" overwrite`.",
            "One case may have several values, and `_` stands for all others: `match country { \"no\", \
             \"se\" => 0, … _ => 2 }`.",
        ],
        solution: "load \"sales.txt\"\n\
                   | fields country, amount\n\
                   | sum amount by country\n\
                   | partition by match country { \"no\", \"se\" => 0, \"pe\" => 1, _ => 2 }\n\
                   | store \"out\" overwrite",
    },
    Exercise {
        name: "4b",
        title: "A separate reducer for the hot key",
        task: "Each line of `hits.txt` is one visit to a page. The page `home` is a hot key. Store each \
               page with its number of visits in the folder `out`. Put `home` alone in part 0. Put every \
               other page in the part with the number `1 + hash(page) % 2`. Each part must be in \
               alphabetical order.",
        inputs: &[ExerciseInput {
            name: "hits.txt",
            shown: "home\nshop\nhome\nhelp\nhome\nhome\n",
            hidden: "cart\nhome\nblog\nnews\nhome\nfaq\nblog\njobs\n",
        }],
        expected: "==> out/part-r-00000 <==\nhome\t4\n==> out/part-r-00001 <==\nhelp\t1\n\
                   ==> out/part-r-00002 <==\nshop\t1\n",
        requirement: Some(Requirement::OneJob),
        hints: [
            "`partition by EXPRESSION into 3` takes any expression that gives 0, 1 or 2.",
            "Use `if page == \"home\" then 0 else …` as that expression.",
        ],
        solution: "load \"hits.txt\"\n\
                   | fields page\n\
                   | count by page\n\
                   | partition by if page == \"home\" then 0 else 1 + hash(page) % 2 into 3\n\
                   | store \"out\" overwrite",
    },
    Exercise {
        name: "5a",
        title: "Fastest lap first",
        task: "Each line of `laps.txt` has a runner and the time of one lap, in seconds. A time may have \
               decimals. Store all the rows in the folder `out`, in two parts. The part of a row is \
               `hash(runner) % 2`. In each part, the runners must be in alphabetical order, and the laps of \
               each runner must go from the shortest time to the longest.",
        inputs: &[ExerciseInput {
            name: "laps.txt",
            shown: "eve 102\ndan 95\neve 98\ndan 91\n",
            hidden: "zoe 9\nabe 100\nkim 7\nzoe 10\nabe 20\nkim 7.5\nzoe 8\n",
        }],
        expected: "==> out/part-r-00000 <==\ndan\t91\ndan\t95\n==> out/part-r-00001 <==\neve\t98\n\
                   eve\t102\n",
        requirement: Some(Requirement::OneJob),
        hints: [
            "Sort by both fields, but partition by only one of them.",
            "Use `sort by runner, seconds`, and then `partition by runner % 2`.",
        ],
        solution: "load \"laps.txt\"\n\
                   | fields runner, seconds: number\n\
                   | sort by runner, seconds\n\
                   | partition by runner % 2\n\
                   | store \"out\" overwrite",
    },
    Exercise {
        name: "5b",
        title: "The path of each visitor",
        task: "Each line of `clicks.txt` has a visitor, a time in whole seconds, and a page. The lines are \
               not sorted. For each visitor, in alphabetical order, print the visitor and the pages from \
               the earliest to the latest. Put `>` between the pages. A page that was visited twice \
               appears twice. The times of one visitor have no ties.",
        inputs: &[ExerciseInput {
            name: "clicks.txt",
            shown: "ann 30 pay\nbo 5 home\nann 4 home\nann 12 cart\n",
            hidden: "di 100 home\ncy 8 blog\ndi 20 shop\ncy 2 news\ndi 3 home\n",
        }],
        expected: "ann\thome>cart>pay\nbo\thome\n",
        requirement: Some(Requirement::OneJob),
        hints: [
            "This is a secondary sort. Sort by the visitor and the time, and group by the visitor alone.",
            "After the sort, use `reduce path = collect(page).join(\">\") by visitor`.",
        ],
        solution: "load \"clicks.txt\"\n\
                   | fields visitor, second: number, page\n\
                   | sort by visitor, second\n\
                   | reduce path = collect(page).join(\">\") by visitor",
    },
    Exercise {
        name: "6a",
        title: "What each customer spent",
        task: "Print the name of each customer in `customers.csv`, and the total of that customer's orders \
               in `orders.csv`. Sort the rows by name. No two customers have the same name. A customer \
               without orders has the total 0. An amount may have decimals, and two equal orders both \
               count. Ignore an order whose customer is not in the list.",
        inputs: CUSTOMERS_AND_ORDERS,
        expected: "Ada\t4\nBo\t0\nCy\t15\n",
        requirement: None,
        hints: [
            "An inner join would lose Bo. Which kind of join keeps every row of its left side?",
            "Use `left join (load \"orders.csv\") on id == customer`, and then `sum`. If all amounts are \
             null, the sum is 0.",
        ],
        solution: "load \"customers.csv\"\n\
                   | left join (load \"orders.csv\") on id == customer\n\
                   | sum amount by name",
    },
    Exercise {
        name: "6b",
        title: "Customers without orders",
        task: "Print the names of the customers who have no order in `orders.csv`. Keep the order of \
               `customers.csv`, which may not be alphabetical. An amount may have decimals. Ignore an order \
               whose customer is not in the list.",
        inputs: CUSTOMERS_AND_ORDERS,
        expected: "Bo\n",
        requirement: None,
        hints: [
            "One kind of join keeps only the left rows that have no match.",
            "Use `anti join` with the orders, and then `map name`.",
        ],
        solution: "load \"customers.csv\"\n\
                   | anti join (load \"orders.csv\") on id == customer\n\
                   | map name",
    },
    Exercise {
        name: "7a",
        title: "Which cities can you reach?",
        task: "Each line of `flights.txt` is a flight from the first city to the second. Print `oslo` and \
               every city that you can reach from it, each once, in alphabetical order. Flights go one way, \
               and they may form a circle. There may be several routes to a city, and a route may need up \
               to 20 flights.",
        inputs: FLIGHTS,
        expected: "cairo\noslo\nrome\n",
        requirement: None,
        hints: [
            "Start with `[{city: \"oslo\"}]`. Each round adds the cities that are one flight away from a \
             known city.",
            "A round has four stages: `join` the flights, `map city = target`, `union` the known cities, \
             and `distinct`.",
        ],
        solution: "let flights = load \"flights.txt\" | fields city, target\n\n\
                   [{city: \"oslo\"}]\n\
                   | repeat 100 as known (\n    \
                   known | join flights on city | map city = target | union known | distinct\n  \
                   ) until stable",
    },
    Exercise {
        name: "7b",
        title: "How many flights?",
        task: "Each line of `flights.txt` is a flight from the first city to the second. Print `oslo` and \
               every city that you can reach from it, in alphabetical order. After each city, print the \
               smallest number of flights that you need to get there. Flights go one way, and they may form \
               a circle. There may be several routes to a city, and a route may need up to 20 flights.",
        inputs: FLIGHTS,
        expected: "cairo\t2\noslo\t0\nrome\t1\n",
        requirement: None,
        hints: [
            "Keep a second field in the rounds. Start with `[{city: \"oslo\", hops: 0}]`.",
            "A city can now get several different numbers. Instead of `distinct`, keep `min(hops)` for \
             each city.",
        ],
        solution: "let flights = load \"flights.txt\" | fields city, target\n\n\
                   [{city: \"oslo\", hops: 0}]\n\
                   | repeat 100 as known (\n    \
                   known\n    \
                   | join flights on city\n    \
                   | map city = target, hops = hops + 1\n    \
                   | union known\n    \
                   | reduce hops = min(hops) by city\n  \
                   ) until stable",
    },
    Exercise {
        name: "8a",
        title: "Skip the bad lines",
        task: "Each line of `meters.txt` should have the name of a meter and a number. A line is bad if it \
               has fewer or more than two pieces, or if its second piece is not a number. A good number may \
               be negative, and may have decimals. For each meter, in alphabetical order, print the total \
               of its good lines. Do not print a meter that has no good line.",
        inputs: METERS,
        expected: "north\t15\nsouth\t8\n",
        requirement: Some(Requirement::Try),
        hints: [
            "Put `try` before the stage that may fail. One stage can find every kind of bad line.",
            "`fields meter, reading: number` fails if the number of pieces is wrong, and also if the \
             reading is not a number.",
        ],
        solution: "load \"meters.txt\"\n\
                   | try fields meter, reading: number\n\
                   | sum reading by meter",
    },
    Exercise {
        name: "8b",
        title: "Find the bad lines",
        task: "Each line of `meters.txt` should have the name of a meter and a number. A line is bad if it \
               has fewer or more than two pieces, or if its second piece is not a number. A good number may \
               be negative, and may have decimals. Print the line number and the text of each bad line, in \
               the order of the file.",
        inputs: METERS,
        expected: "2\tsouth n/a\n5\teast\n",
        requirement: None,
        hints: [
            "`try(…)` is null if the expression in it fails. Every loaded row has the field \
             `line_number`.",
            "Use `set pieces = split(line)`. Then test `len(pieces)`, and compare `try(number(pieces[1]))` \
             with `null`.",
        ],
        solution: "load \"meters.txt\"\n\
                   | set pieces = split(line)\n\
                   | where len(pieces) != 2 or try(number(pieces[1])) == null\n\
                   | map line_number, line",
    },
    Exercise {
        name: "9a",
        title: "Bought together, with pairs",
        task: "Each line of `receipts.txt` lists the products of one purchase, in any order. Find every \
               two different products that are together on at least two lines. Print the two products in \
               alphabetical order, and then the number of these lines. Sort the rows by the first product, \
               and then by the second. A product may appear twice on a line, but the line still counts only \
               once. A line may have only one product.",
        inputs: &[ExerciseInput {
            name: "receipts.txt",
            shown: "rice oil salt\noil rice\nsalt tofu rice\ntofu oil\n",
            hidden: "soap milk milk\nfig soap milk\nfig\nfig fig nut\nsoap fig milk\n",
        }],
        expected: "oil\trice\t2\nrice\tsalt\t2\n",
        requirement: Some(Requirement::Combiner),
        hints: [
            "`split(line).unique()` has each product once. With the test `a < b`, you emit each two \
             products only once.",
            "Emit `((a, b), 1)`, add up the values, and keep the totals of 2 or more. `key[0]` and \
             `key[1]` are the two products.",
        ],
        solution: "load \"receipts.txt\"\n\
                   | set items = split(line).unique()\n\
                   | emit ((a, b), 1) for a in items for b in items if a < b\n\
                   | reduce lines = values.sum()\n\
                   | where lines >= 2\n\
                   | map a = key[0], b = key[1], lines",
    },
    Exercise {
        name: "9b",
        title: "The next word, with stripes",
        task: "For each word of `chant.txt`, print the word and its stripe. The stripe counts the words \
               that come directly after it on the same line. Print it as `tally` and `merge` give it. Sort \
               the rows by the word. Do not print a word that nothing follows. A word may follow itself, \
               and a line may have only one word.",
        inputs: &[ExerciseInput {
            name: "chant.txt",
            shown: "go team go red team\ngo team go blue team\ngo on\n",
            hidden: "la la la di\nda\ndi da la di\nda di\n",
        }],
        expected: "blue\t[[\"team\",1]]\ngo\t[[\"blue\",1],[\"on\",1],[\"red\",1],[\"team\",2]]\n\
                   red\t[[\"team\",1]]\nteam\t[[\"go\",2]]\n",
        requirement: Some(Requirement::MaxPairs(6)),
        hints: [
            "`split(line).windows(2)` gives each word with the next one. The key is the first of the two.",
            "Emit `(w[0], [w[1]].tally())`, and reduce with `merge(value)`. `mrflow run --counters` shows \
             the \"Reduce input records\".",
        ],
        solution: "load \"chant.txt\"\n\
                   | emit (w[0], [w[1]].tally()) for w in split(line).windows(2)\n\
                   | reduce emit (key, merge(value))",
    },
    Exercise {
        name: "10a",
        title: "The share of each browser",
        task: "Each line of `visits.txt` is one visit, with a country and a browser. All names have only \
               lower-case letters. For each country and each browser that was used there, print the \
               country, the browser, and its share of that country's visits. Round the share to two \
               decimal places with `fixed`. Sort the rows by country, and then by browser. A country may \
               have only one browser. Use order inversion.",
        inputs: &[ExerciseInput {
            name: "visits.txt",
            shown: "pe fox\nno owl\npe owl\npe fox\nno fox\npe fox\n",
            hidden: "ke owl\njp elk\nke fox\nke owl\njp elk\nbr fox\nbr elk\n",
        }],
        expected: "no\tfox\t0.50\nno\towl\t0.50\npe\tfox\t0.75\npe\towl\t0.25\n",
        requirement: Some(Requirement::OrderInversion { group: "country" }),
        hints: [
            "Count each visit twice: once for its browser, and once for the special key `\"*\"`.",
            "Use `explode [\"*\", browser] as name` and `count by country, name`. Then `scan total = \
             first(count) per country` gives each row the total.",
        ],
        solution: "load \"visits.txt\"\n\
                   | fields country, browser\n\
                   | explode [\"*\", browser] as name\n\
                   | count by country, name\n\
                   | scan total = first(count) per country\n\
                   | where name != \"*\"\n\
                   | map country, name, share = fixed(count / total, 2)",
    },
    Exercise {
        name: "10b",
        title: "More than half",
        task: "Each line of `income.txt` has a shop, a product and an amount. An amount is above 0, and \
               may have decimals. A product may have several lines. Find each product whose total is more \
               than half of its shop's total. Exactly half is not enough, so a shop may have no such \
               product. Print the shop, the product, and the product's total, sorted by shop. The name of \
               a product may be any word, even one that starts with `#` or is `*` itself. Use order \
               inversion.",
        inputs: &[ExerciseInput {
            name: "income.txt",
            shown: "east tea 4\nwest bun 2\neast jam 5\nwest egg 2\neast tea 3\nwest jam 3\n",
            hidden: "dock #1 6\ndock pie 2\nmall fig 2.5\nmall nut 2.5\npark * 3\npark ice 1\n\
                     park * 0.5\nzoo #2 1\nzoo pie 4\n",
        }],
        expected: "east\ttea\t7\n",
        requirement: Some(Requirement::OrderInversion { group: "shop" }),
        hints: [
            "The special key must come before every product, and must not be a product. The empty text \
             `\"\"` is such a key.",
            "Use `explode [\"\", product] as name` and `reduce part = sum(amount) by shop, name`. Then \
             compare `part` with `first(part)` in each shop.",
        ],
        solution: "load \"income.txt\"\n\
                   | fields shop, product, amount: number\n\
                   | explode [\"\", product] as name\n\
                   | reduce part = sum(amount) by shop, name\n\
                   | scan total = first(part) per shop\n\
                   | where name != \"\" and part * 2 > total\n\
                   | map shop, name, part",
    },
    Exercise {
        name: "11a",
        title: "A matrix times a vector",
        task: "Each line of `matrix.txt` has a row number i, a column number j, and a value. Each line of \
               `vector.txt` has a position j and a value. A value that is not in the files is 0. Multiply \
               the matrix by the vector: for each row i, multiply each of its values by the vector's value \
               with the same j, and add the results. Print i and this sum, sorted by i as a number. If no \
               j of a row is in `vector.txt`, do not print that row. Print every other row, even if its \
               sum is 0. Values may be negative, and may have decimals.",
        inputs: &[
            ExerciseInput {
                name: "matrix.txt",
                shown: "1 1 2\n1 3 1\n2 2 7\n3 1 4\n3 3 5\n",
                hidden: "10 1 1.5\n2 1 3\n2 4 2\n9 4 -1\n5 2 8\n",
            },
            ExerciseInput { name: "vector.txt", shown: "1 10\n3 2\n", hidden: "1 2\n4 -3\n7 5\n" },
        ],
        expected: "1\t22\n3\t50\n",
        requirement: None,
        hints: [
            "Join the matrix with the vector on j. Put the vector on the right, because it is smaller.",
            "After the join, use `sum x * y by i`. Declare `i: number`, so that 9 comes before 10.",
        ],
        solution: "let vector = load \"vector.txt\" | fields j: number, y: number\n\n\
                   load \"matrix.txt\"\n\
                   | fields i: number, j: number, x: number\n\
                   | join vector on j\n\
                   | sum x * y by i",
    },
    Exercise {
        name: "11b",
        title: "A product in one job",
        task: "`left.txt` is a matrix with 2 rows and 4 columns. `right.txt` is a matrix with 4 rows and 3 \
               columns. Each line has a row, a column and a value, and the lines are in any order. Rows and \
               columns are numbered from 1. A cell that is not listed is 0, but every row and every column \
               has a listed cell. Values are whole numbers, and may be negative. Print all six cells of the \
               product, also those that are 0. Print the row, the column and the value, sorted by row and \
               then by column.",
        inputs: &[
            ExerciseInput {
                name: "left.txt",
                shown: "1 1 1\n1 2 2\n2 3 3\n2 4 1\n",
                hidden: "2 4 -2\n1 3 5\n2 1 1\n1 2 -1\n1 1 2\n",
            },
            ExerciseInput {
                name: "right.txt",
                shown: "1 1 4\n2 1 1\n2 2 5\n3 2 2\n4 3 6\n",
                hidden: "4 1 3\n1 1 6\n3 3 -1\n2 2 7\n1 3 2\n",
            },
        ],
        expected: "1\t1\t6\n1\t2\t10\n1\t3\t0\n2\t1\t0\n2\t2\t6\n2\t3\t6\n",
        requirement: Some(Requirement::OneJob),
        hints: [
            "The key is a cell `(i, k)` of the product. Copy each cell of the left matrix 3 times, and \
             each cell of the right matrix 2 times.",
            "Use `for k in range(1, 4)` on the left, and `for i in range(1, 3)` on the right. The reducer \
             is the same as in the lesson.",
        ],
        solution: "let a = load \"left.txt\"\n\
                   | fields i: number, j: number, x: number\n\
                   | emit ((i, k), {j: j, x: x}) for k in range(1, 4)\n\n\
                   let b = load \"right.txt\"\n\
                   | fields j: number, k: number, x: number\n\
                   | emit ((i, k), {j: j, x: x}) for i in range(1, 3)\n\n\
                   a\n\
                   | union b\n\
                   | reduce cell = (\n    \
                   values.sort_by(v => v.j)\n      \
                   .windows(2)\n      \
                   .filter(w => w[0].j == w[1].j)\n      \
                   .map(w => w[0].x * w[1].x)\n      \
                   .sum()\n  )\n\
                   | map i = key[0], k = key[1], cell",
    },
    Exercise {
        name: "12a",
        title: "Lower the communication cost",
        task: "Each line of `bids.txt` has an item and a price. For each item, in alphabetical order, \
               print its highest price and its number of bids. A price may have decimals, and two bids may \
               have the same price. The stages `sort by item, price | reduce best = last(price), bids = \
               count() by item` give the right rows, but they shuffle every bid. Write a cheaper script.",
        inputs: &[ExerciseInput {
            name: "bids.txt",
            shown: "lamp 5\nvase 20\nlamp 12\nlamp 9\nvase 18\nlamp 7\nvase 31\nlamp 11\nvase 25\n\
                     lamp 8\n",
            hidden: "rug 9.5\nrug 10\nmap 3\nrug 10\nurn 100\nurn 99\n",
        }],
        expected: "lamp\t12\t6\nvase\t31\t4\n",
        requirement: Some(Requirement::MaxPairs(4)),
        hints: [
            "A sort sends every row through the shuffle. Which aggregate finds the highest price, and has \
             a combiner?",
            "Use `max(price)` and `count()` in one `reduce`. `mrflow trace --cost` shows the pairs that \
             your script shuffles.",
        ],
        solution: "load \"bids.txt\"\n\
                   | fields item, price: number\n\
                   | reduce best = max(price), bids = count() by item",
    },
    Exercise {
        name: "12b",
        title: "Choose the number of groups",
        task: "Each line of `plans.txt` describes a job that compares every record with every other. The \
               line has the name of the job, the number of records n, and the largest reducer size that \
               fits in memory. No two jobs have the same name. With g groups, the reducer size is `2 * \
               ceil(n / g)`, and the communication cost is `n * g`. For each job, in alphabetical order, \
               print its name, the cheapest g from 2 to 100 that fits, and the cost. A size that equals \
               the limit fits. g does not have to divide n. Do not print a job for which no such g fits.",
        inputs: &[ExerciseInput {
            name: "plans.txt",
            shown: "photos 1000 250\ngenes 600 500\n",
            hidden: "songs 1000 667\nmaps 90000 100\nfaces 10 50\nwords 5000 100\nfilms 5050 100\n",
        }],
        expected: "genes\t3\t1800\nphotos\t8\t8000\n",
        requirement: None,
        hints: [
            "Try every g: `explode range(2, 101) as g` gives one row for each.",
            "Keep the rows that fit with `where`. The smallest g is also the cheapest, so use `min(g)` and \
             `min(n * g)`.",
        ],
        solution: "load \"plans.txt\"\n\
                   | fields name, n: number, limit: number\n\
                   | explode range(2, 101) as g\n\
                   | where 2 * ceil(n / g) <= limit\n\
                   | reduce groups = min(g), cost = min(n * g) by name",
    },
    Exercise {
        name: "13a",
        title: "Blocks and disk space",
        task: "Each line of `files.txt` has the name of a file in HDFS, its size in MiB, and its \
               replication factor. A block has 128 MiB. For each file, in the order of the list, print its \
               name, its number of blocks, its number of block replicas, and the MiB that all its replicas \
               use. A size may have decimals, and may be an exact multiple of 128. An empty file has no \
               block.",
        inputs: &[ExerciseInput {
            name: "files.txt",
            shown: "logs 300 3\nnotes 1 2\n",
            hidden: "video 256 3\nempty 0 3\nindex 128.5 1\nicon 0.25 3\n",
        }],
        expected: "logs\t3\t9\t900\nnotes\t1\t2\t2\n",
        requirement: None,
        hints: [
            "The last block may be smaller than the others, and it uses only the space that it needs.",
            "The number of blocks is `ceil(size / 128)`. The space is the size times the replication \
             factor.",
        ],
        solution: "load \"files.txt\"\n\
                   | fields name, size: number, factor: number\n\
                   | set blocks = ceil(size / 128)\n\
                   | map name, blocks, replicas = blocks * factor, space = size * factor",
    },
    Exercise {
        name: "13b",
        title: "Slow node or skew?",
        task: "Each line of `tasks.txt` has a job, a task, its seconds and its number of records. Seconds \
               may have decimals. Call a task a straggler if its seconds are more than twice the `median` \
               of its own job. Print the job and the name of each straggler, in the order of the file. Then \
               print `skew` if its records are also more than twice the median of its job, and otherwise \
               `node`. In both tests, exactly twice is not enough. A job may have an even number of tasks, \
               and it may have no straggler.",
        inputs: &[ExerciseInput {
            name: "tasks.txt",
            shown: "index t1 10 500\nindex t2 55 520\nindex t3 12 480\nindex t4 60 3000\n\
                     index t5 11 510\n",
            hidden: "a t1 100 10\nb t1 2 40\na t2 200 10\nb t2 9.5 100\nb t3 3 50\na t3 90 10\n\
                     c t1 4 7\nc t2 30 90\nc t3 6 9\nc t4 5 8\n",
        }],
        expected: "index\tt2\tnode\nindex\tt4\tskew\n",
        requirement: None,
        hints: [
            "`set usual = median(seconds) per job` gives every task the median of its own job.",
            "Compute both medians before you remove any row. Then use `where`, and `if … then \"skew\" \
             else \"node\"`.",
        ],
        solution: "load \"tasks.txt\"\n\
                   | fields job, task, seconds: number, records: number\n\
                   | set usual_time = median(seconds), usual_size = median(records) per job\n\
                   | where seconds > 2 * usual_time\n\
                   | map job, task, cause = if records > 2 * usual_size then \"skew\" else \"node\"",
    },
];
