-- Which hosts sit behind one failing address?
-- Every host that was dialled at an address where at least two hosts gave nothing but failures and 5xx.
-- Answered counts its exchanges with a status below 500, and the failure is the first of its own by name.
WITH dialled AS (
    SELECT ip, host, count(*) AS exchanges, count(*) FILTER (WHERE status < 500) AS answered,
        min(failure) AS failure, max(status) AS highest_status
    FROM hops
    WHERE ip IS NOT NULL AND (failure IS NULL OR failure NOT IN ('private_address', 'blocked_port', 'not_scheduled', 'no_route', 'too_large'))
    GROUP BY ip, host
), failing AS (
    SELECT ip, count(*) AS failing_hosts FROM dialled WHERE answered = 0 GROUP BY ip HAVING count(*) > 1
)
SELECT d.ip, f.failing_hosts, d.host, d.exchanges, d.answered, d.failure, d.highest_status
FROM dialled d JOIN failing f ON d.ip = f.ip
ORDER BY f.failing_hosts DESC, d.ip, d.host
