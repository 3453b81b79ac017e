"""The questions of TPC-H. The joins are in an order that suits Polars."""

from datetime import date
from decimal import Decimal

import polars as pl
from polars import LazyFrame, col
from readers import scan

NET = col("l_extendedprice") * (1 - col("l_discount"))


def table(name: str) -> LazyFrame:
    """Prices become floats, because Polars rounds a product of decimals to the places of its factors."""
    return scan(f"tpch/{name}.parquet").with_columns(pl.selectors.decimal().cast(pl.Float64))


def join(left: LazyFrame, *steps: tuple[LazyFrame, str, str]) -> LazyFrame:
    """Join one table after another, each with its left key and its right key."""
    for right, left_key, right_key in steps:
        left = left.join(right, left_on=left_key, right_on=right_key, coalesce=False)
    return left


def between(name: str, first: str, last: str) -> pl.Expr:
    return col(name).is_between(date.fromisoformat(first), date.fromisoformat(last))


def nations_of(region: str) -> LazyFrame:
    return join(table("nation"), (table("region").filter(r_name=region), "n_regionkey", "r_regionkey"))


def suppliers_in(nations: LazyFrame) -> LazyFrame:
    return join(table("supplier"), (nations, "s_nationkey", "n_nationkey"))


def q01() -> LazyFrame:
    items = table("lineitem").filter(col("l_shipdate") <= date(1998, 9, 2))
    totals = items.group_by("l_returnflag", "l_linestatus").agg(
        pl.sum("l_quantity", "l_extendedprice"),
        NET.sum().alias("net"),
        (NET * (1 + col("l_tax"))).sum().alias("charged"),
        pl.mean("l_quantity", "l_extendedprice", "l_discount").name.prefix("mean_"),
        pl.len(),
    )
    return totals.sort("l_returnflag", "l_linestatus")


def q02() -> LazyFrame:
    offers = join(
        table("part").filter(col("p_type").str.ends_with("BRASS"), p_size=15),
        (table("partsupp"), "p_partkey", "ps_partkey"),
        (suppliers_in(nations_of("EUROPE")), "ps_suppkey", "s_suppkey"),
    )
    return (
        offers.filter(col("ps_supplycost") == pl.min("ps_supplycost").over("p_partkey"))
        .select("s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone", "s_comment")
        .sort(-col("s_acctbal"), "n_name", "s_name", "p_partkey")
        .head(100)
    )


def q03() -> LazyFrame:
    day = date(1995, 3, 15)
    items = join(
        table("customer").filter(c_mktsegment="BUILDING"),
        (table("orders").filter(col("o_orderdate") < day), "c_custkey", "o_custkey"),
        (table("lineitem").filter(col("l_shipdate") > day), "o_orderkey", "l_orderkey"),
    )
    orders = items.group_by("o_orderkey", "o_orderdate", "o_shippriority").agg(revenue=NET.sum())
    return orders.sort(-col("revenue"), "o_orderdate").head(10)


def q04() -> LazyFrame:
    late = table("lineitem").filter(col("l_commitdate") < col("l_receiptdate"))
    orders = table("orders").filter(between("o_orderdate", "1993-07-01", "1993-09-30"))
    delayed = orders.join(late, left_on="o_orderkey", right_on="l_orderkey", how="semi")
    return delayed.group_by("o_orderpriority").len().sort("o_orderpriority")


def q05() -> LazyFrame:
    items = join(
        nations_of("ASIA"),
        (table("customer"), "n_nationkey", "c_nationkey"),
        (
            table("orders").filter(between("o_orderdate", "1994-01-01", "1994-12-31")),
            "c_custkey",
            "o_custkey",
        ),
        (table("lineitem"), "o_orderkey", "l_orderkey"),
    )
    local = items.join(
        table("supplier"), left_on=["l_suppkey", "c_nationkey"], right_on=["s_suppkey", "s_nationkey"]
    )
    return local.group_by("n_name").agg(revenue=NET.sum()).sort("revenue", descending=True)


def q06() -> LazyFrame:
    items = scan("tpch/lineitem.parquet").filter(
        between("l_shipdate", "1994-01-01", "1994-12-31"),
        col("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
        col("l_quantity") < 24,
    )
    return items.select((col("l_extendedprice").cast(pl.Float64) * col("l_discount").cast(pl.Float64)).sum())


def q07() -> LazyFrame:
    nations = table("nation").filter(col("n_name").is_in(["FRANCE", "GERMANY"]))
    buyers = join(table("customer"), (nations, "c_nationkey", "n_nationkey"))
    items = join(
        suppliers_in(nations).select("s_suppkey", seller="n_name"),
        (
            table("lineitem").filter(between("l_shipdate", "1995-01-01", "1996-12-31")),
            "s_suppkey",
            "l_suppkey",
        ),
        (join(table("orders"), (buyers, "o_custkey", "c_custkey")), "l_orderkey", "o_orderkey"),
    )
    trade = items.filter(col("seller") != col("n_name"))
    groups = trade.group_by("seller", "n_name", year=col("l_shipdate").dt.year())
    return groups.agg(NET.sum()).sort("seller", "n_name", "year")


def q08() -> LazyFrame:
    orders = table("orders").filter(between("o_orderdate", "1995-01-01", "1996-12-31"))
    items = join(
        table("part").filter(p_type="ECONOMY ANODIZED STEEL"),
        (table("lineitem"), "p_partkey", "l_partkey"),
        (orders, "l_orderkey", "o_orderkey"),
        (table("customer"), "o_custkey", "c_custkey"),
        (nations_of("AMERICA"), "c_nationkey", "n_nationkey"),
        (suppliers_in(table("nation")).select("s_suppkey", seller="n_name"), "l_suppkey", "s_suppkey"),
    )
    share = pl.when(seller="BRAZIL").then(NET).otherwise(0).sum() / NET.sum()
    return items.group_by(year=col("o_orderdate").dt.year()).agg(share).sort("year")


def q09() -> LazyFrame:
    offers = join(
        table("part").filter(col("p_name").str.contains("green", literal=True)),
        (table("partsupp"), "p_partkey", "ps_partkey"),
        (suppliers_in(table("nation")), "ps_suppkey", "s_suppkey"),
    )
    sold = offers.join(
        table("lineitem"), left_on=["p_partkey", "s_suppkey"], right_on=["l_partkey", "l_suppkey"]
    )
    items = join(sold, (table("orders"), "l_orderkey", "o_orderkey"))
    groups = items.group_by("n_name", year=col("o_orderdate").dt.year())
    return groups.agg((NET - col("ps_supplycost") * col("l_quantity")).sum()).sort("n_name", -col("year"))


def q10() -> LazyFrame:
    items = join(
        table("orders").filter(between("o_orderdate", "1993-10-01", "1993-12-31")),
        (table("lineitem").filter(l_returnflag="R"), "o_orderkey", "l_orderkey"),
        (table("customer"), "o_custkey", "c_custkey"),
        (table("nation"), "c_nationkey", "n_nationkey"),
    )
    groups = items.group_by("c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment")
    return groups.agg(lost=NET.sum()).sort("lost", descending=True).head(20)


def q11() -> LazyFrame:
    german = suppliers_in(table("nation").filter(n_name="GERMANY"))
    stock = join(table("partsupp"), (german, "ps_suppkey", "s_suppkey"))
    parts = stock.group_by("ps_partkey").agg(worth=(col("ps_supplycost") * col("ps_availqty")).sum().round(2))
    return parts.filter(col("worth") > 0.0001 * pl.sum("worth")).sort(-col("worth"), "ps_partkey")


def q12() -> LazyFrame:
    late = table("lineitem").filter(
        col("l_shipmode").is_in(["MAIL", "SHIP"]),
        col("l_shipdate") < col("l_commitdate"),
        col("l_commitdate") < col("l_receiptdate"),
        between("l_receiptdate", "1994-01-01", "1994-12-31"),
    )
    is_urgent = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    groups = join(table("orders"), (late, "o_orderkey", "l_orderkey")).group_by("l_shipmode")
    return groups.agg(urgent=is_urgent.sum(), others=(~is_urgent).sum()).sort("l_shipmode")


def q13() -> LazyFrame:
    ordinary = table("orders").filter(~col("o_comment").str.contains("special.*requests"))
    orders = table("customer").join(ordinary, left_on="c_custkey", right_on="o_custkey", how="left")
    customers = orders.group_by("c_custkey").agg(placed=col("o_orderkey").count())
    return customers.group_by("placed").len().sort("len", "placed", descending=True)


def q14() -> LazyFrame:
    month = table("lineitem").filter(between("l_shipdate", "1995-09-01", "1995-09-30"))
    promoted = pl.when(col("p_type").str.starts_with("PROMO")).then(NET).otherwise(0)
    return join(month, (table("part"), "l_partkey", "p_partkey")).select(100 * promoted.sum() / NET.sum())


def q15() -> LazyFrame:
    quarter = table("lineitem").filter(between("l_shipdate", "1996-01-01", "1996-03-31"))
    best = quarter.group_by("l_suppkey").agg(revenue=NET.sum()).filter(col("revenue") == pl.max("revenue"))
    suppliers = join(table("supplier"), (best, "s_suppkey", "l_suppkey"))
    return suppliers.select("s_suppkey", "s_name", "s_address", "s_phone", "revenue").sort("s_suppkey")


def q16() -> LazyFrame:
    criticised = table("supplier").filter(col("s_comment").str.contains("Customer.*Complaints"))
    parts = table("part").filter(
        col("p_brand") != "Brand#45",
        ~col("p_type").str.starts_with("MEDIUM POLISHED"),
        col("p_size").is_in([3, 9, 14, 19, 23, 36, 45, 49]),
    )
    return (
        join(table("partsupp"), (parts, "ps_partkey", "p_partkey"))
        .join(criticised, left_on="ps_suppkey", right_on="s_suppkey", how="anti")
        .group_by("p_brand", "p_type", "p_size")
        .agg(suppliers=pl.n_unique("ps_suppkey"))
        .sort("suppliers", "p_brand", "p_type", "p_size", descending=[True, False, False, False])
    )


def q17() -> LazyFrame:
    parts = table("part").filter(p_brand="Brand#23", p_container="MED BOX")
    items = join(table("lineitem"), (parts, "l_partkey", "p_partkey"))
    small = items.filter(col("l_quantity") < pl.mean("l_quantity").over("l_partkey") / 5)
    return small.select(pl.sum("l_extendedprice") / 7)


def q18() -> LazyFrame:
    large = (
        table("lineitem").group_by("l_orderkey").agg(units=pl.sum("l_quantity")).filter(col("units") > 300)
    )
    orders = join(
        table("orders"), (large, "o_orderkey", "l_orderkey"), (table("customer"), "o_custkey", "c_custkey")
    )
    rows = orders.select("c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice", "units")
    return rows.sort(-col("o_totalprice"), "o_orderdate").head(100)


def q19() -> LazyFrame:
    def kind(brand: str, containers: list[str], least_quantity: int, largest_size: int) -> pl.Expr:
        return (
            (col("p_brand") == brand)
            & col("p_container").is_in(containers)
            & col("l_quantity").is_between(least_quantity, least_quantity + 10)
            & col("p_size").is_between(1, largest_size)
        )

    flown = table("lineitem").filter(
        col("l_shipmode").is_in(["AIR", "AIR REG"]), l_shipinstruct="DELIVER IN PERSON"
    )
    items = join(flown, (table("part"), "l_partkey", "p_partkey")).filter(
        kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
        | kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
        | kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
    )
    return items.select(NET.sum())


def q20() -> LazyFrame:
    forest = table("part").filter(col("p_name").str.starts_with("forest"))
    year = table("lineitem").filter(between("l_shipdate", "1994-01-01", "1994-12-31"))
    items = join(year, (forest, "l_partkey", "p_partkey"))
    sales = items.group_by(ps_partkey="l_partkey", ps_suppkey="l_suppkey").agg(sold=pl.sum("l_quantity"))
    offers = table("partsupp").join(sales, on=["ps_partkey", "ps_suppkey"])
    overstocked = offers.filter(col("ps_availqty") > 0.5 * col("sold"))
    canadian = suppliers_in(table("nation").filter(n_name="CANADA"))
    suppliers = canadian.join(overstocked, left_on="s_suppkey", right_on="ps_suppkey", how="semi")
    return suppliers.select("s_name", "s_address").sort("s_name")


def q21() -> LazyFrame:
    def orders_of(items: LazyFrame, with_one_supplier: bool) -> LazyFrame:
        orders = items.group_by("l_orderkey").agg(has_one=pl.min("l_suppkey") == pl.max("l_suppkey"))
        return orders.filter(has_one=with_one_supplier)

    late = table("lineitem").filter(col("l_receiptdate") > col("l_commitdate"))
    waits = join(
        suppliers_in(table("nation").filter(n_name="SAUDI ARABIA")),
        (late, "s_suppkey", "l_suppkey"),
        (table("orders").filter(o_orderstatus="F"), "l_orderkey", "o_orderkey"),
    )
    return (
        waits.join(orders_of(table("lineitem"), with_one_supplier=False), on="l_orderkey")
        .join(orders_of(late, with_one_supplier=True), on="l_orderkey")
        .group_by("s_name")
        .len()
        .sort("len", "s_name", descending=[True, False])
        .head(100)
    )


def q22() -> LazyFrame:
    balance = col("c_acctbal")
    return (
        table("customer")
        .with_columns(code=col("c_phone").str.head(2))
        .filter(col("code").is_in(["13", "17", "18", "23", "29", "30", "31"]))
        .filter(balance > balance.filter(balance > 0).mean())
        .join(table("orders"), left_on="c_custkey", right_on="o_custkey", how="anti")
        .group_by("code")
        .agg(pl.len(), balance.sum())
        .sort("code")
    )
