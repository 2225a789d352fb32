-- Which links still work?
-- Seed IRIs by verdict. Alive and moved are working. Soft 404, parked, gone and broken are rotten. Blocked
-- and unknown are neither.
WITH counted AS (
    SELECT seed_set, seed_partition, verdict, count(*) AS n
    FROM requests
    WHERE depth = 0
    GROUP BY seed_set, seed_partition, verdict
), totalled AS (
    SELECT *, sum(n) OVER (PARTITION BY seed_set, seed_partition) AS total FROM counted
)
SELECT seed_set, seed_partition, verdict, n AS count, total, round(n / total * 100, 6) AS percent
FROM totalled
ORDER BY seed_set, seed_partition, verdict
