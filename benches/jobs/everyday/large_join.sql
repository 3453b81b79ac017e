SELECT l.id3, l.id4, r.id5, v1, v2 FROM 'join_left.csv' l JOIN 'join_big.csv' r ON l.id3 = r.id3
