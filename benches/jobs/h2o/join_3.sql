SELECT count(*), sum(v1), sum(v2) FROM 'join_left.csv' l LEFT JOIN 'join_medium.csv' r USING (id2)
