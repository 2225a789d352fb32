-- How many links are rotten?
-- Working is alive or moved; rotten is soft_404, parked, gone or broken. The lower bound leaves out the
-- IRIs that failed at robots.txt, and so were never asked themselves. The upper bound takes in all that
-- are not working: the blocked and the unknown too. The estimate for all IRIs before sampling
-- (rotten_iris of iris) takes each host at its full size.
WITH counted AS (
    SELECT seed_set, seed_partition, sum(total) AS total, sum(working) AS working, sum(rotten) AS rotten,
        sum(rotten_min) AS rotten_min, sum(iri_count) AS iris, sum(unweighted) AS unweighted,
        sum(CAST(round(iri_count * (rotten_weight / weight), 0) AS BIGINT)) AS rotten_iris
    FROM hosts
    GROUP BY seed_set, seed_partition
)
SELECT seed_set, seed_partition, total, working, rotten, round(rotten / total * 100, 6) AS percent,
    round(rotten_min / total * 100, 6) AS percent_min, round((total - working) / total * 100, 6) AS percent_max,
    iris, CASE WHEN unweighted = 0 THEN rotten_iris END AS rotten_iris
FROM counted
ORDER BY seed_set, seed_partition
