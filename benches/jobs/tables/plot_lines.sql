WITH points AS (SELECT epoch(ts) AS x, load_ms AS y FROM 'clicks.csv'),
bounds AS (SELECT min(x) AS start, max(x) - min(x) AS width FROM points)
SELECT floor((x - start) / width * 2000), count(*), min(x), max(x), arg_min(y, x), arg_max(y, x), min(y), max(y)
FROM points, bounds GROUP BY 1 ORDER BY 1
