SELECT click_id, date_diff('second', slow_at, ts) FROM 'clicks.csv' c
ASOF JOIN (SELECT user_id, ts AS slow_at FROM 'clicks.csv' WHERE load_ms > 1000) s
    ON c.user_id = s.user_id AND ts > slow_at
