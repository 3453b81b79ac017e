SELECT click_id, number FROM 'clicks.csv'
JOIN (SELECT n AS number, n * 30 AS low, n * 30 + 44 AS high FROM range(100000) r(n))
    ON click_id >= low AND click_id <= high
