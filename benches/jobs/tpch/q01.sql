SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum(net), sum(net * (1 + l_tax)),
       avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
FROM (SELECT *, l_extendedprice * (1 - l_discount) net FROM 'tpch/lineitem.parquet')
WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2
