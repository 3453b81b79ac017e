-- duckdb
SELECT user_id, array_to_string(list_sort(list_distinct(list(page))), ' ')
FROM 'clicks.csv' GROUP BY user_id ORDER BY user_id

-- chdb
SELECT user_id, arrayStringConcat(arraySort(groupUniqArray(page)), ' ')
FROM 'clicks.csv' GROUP BY user_id ORDER BY user_id
