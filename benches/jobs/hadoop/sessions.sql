-- duckdb
WITH paused AS (
    SELECT user_id, epoch(ts)::BIGINT t, t - lag(t) OVER (PARTITION BY user_id ORDER BY t) pause FROM 'clicks.csv'
), numbered AS (
    SELECT user_id, t, 1 + count(*) FILTER (pause > 1800) OVER (PARTITION BY user_id ORDER BY t) visit FROM paused
)
SELECT user_id, visit, count(*), max(t) - min(t) FROM numbered GROUP BY user_id, visit ORDER BY user_id, visit

-- chdb
WITH users AS (
    SELECT user_id, arraySort(groupArray(toInt64(ts))) times,
           arraySplit((t, pause) -> pause > 1800, times, arrayDifference(times)) visits
    FROM 'clicks.csv' GROUP BY user_id ORDER BY user_id
)
SELECT user_id, number, length(visit), visit[-1] - visit[1]
FROM users ARRAY JOIN visits AS visit, arrayEnumerate(visits) AS number
