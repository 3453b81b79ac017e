SELECT count(*), sum(v1), sum(v2) FROM 'join_left.csv' l JOIN 'join_medium.csv' r USING (id5)
