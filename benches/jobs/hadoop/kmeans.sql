-- duckdb
WITH RECURSIVE points AS MATERIALIZED (SELECT * FROM 'points.csv'),
centres AS (
    SELECT 0 step, id centre, x cx, y cy FROM points WHERE id <= 8
    UNION ALL
    SELECT step + 1, centre, avg(x), avg(y) FROM (
        SELECT step, x, y, arg_min(centre, (x - cx) * (x - cx) + (y - cy) * (y - cy)) centre
        FROM points, centres WHERE step < 5 GROUP BY step, id, x, y
    ) GROUP BY step, centre
)
SELECT centre, cx, cy FROM centres WHERE step = 5 ORDER BY centre

-- chdb
WITH (x, y, centres) -> arraySort(c -> (x - c.2) * (x - c.2) + (y - c.3) * (y - c.3), centres)[1].1 AS nearest,
     (SELECT groupArray((id, x, y)) FROM (SELECT * FROM 'points.csv' LIMIT 8)) AS round0,
     (SELECT groupArray((centre, cx, cy)) FROM (
         SELECT nearest(x, y, round0) centre, avg(x) cx, avg(y) cy FROM 'points.csv' GROUP BY centre
     )) AS round1,
     (SELECT groupArray((centre, cx, cy)) FROM (
         SELECT nearest(x, y, round1) centre, avg(x) cx, avg(y) cy FROM 'points.csv' GROUP BY centre
     )) AS round2,
     (SELECT groupArray((centre, cx, cy)) FROM (
         SELECT nearest(x, y, round2) centre, avg(x) cx, avg(y) cy FROM 'points.csv' GROUP BY centre
     )) AS round3,
     (SELECT groupArray((centre, cx, cy)) FROM (
         SELECT nearest(x, y, round3) centre, avg(x) cx, avg(y) cy FROM 'points.csv' GROUP BY centre
     )) AS round4
SELECT nearest(x, y, round4) centre, avg(x), avg(y) FROM 'points.csv' GROUP BY centre ORDER BY centre
