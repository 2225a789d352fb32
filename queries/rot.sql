-- How many links are rotten?
-- Working is alive or moved; rotten is soft_404, parked, gone or broken. The lower bound leaves out the
-- IRIs that failed at robots.txt, and so were never asked themselves. The upper bound takes in all that
-- are not working: the blocked and the unknown too.
WITH counted AS (
    SELECT seed_set, seed_partition, sum(total) AS total, sum(working) AS working, sum(rotten) AS rotten,
        sum(rotten_min) AS rotten_min
    FROM hosts
    GROUP BY seed_set, seed_partition
)
SELECT seed_set, seed_partition, total, working, rotten, round(rotten / total * 100, 6) AS percent,
    round(rotten_min / total * 100, 6) AS percent_min, round((total - working) / total * 100, 6) AS percent_max
FROM counted
ORDER BY seed_set, seed_partition
