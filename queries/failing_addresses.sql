-- Which addresses fail for several hosts?
-- The 100 addresses with the most hosts that were dialled there and gave nothing but failures and 5xx,
-- where at least two did. The query address_hosts names them.
WITH dialled AS (
    SELECT ip, host, count(*) AS exchanges, count(*) FILTER (WHERE status < 500) AS answered
    FROM hops
    WHERE ip IS NOT NULL AND (failure IS NULL OR failure NOT IN ('private_address', 'blocked_port', 'not_scheduled', 'no_route', 'too_large'))
    GROUP BY ip, host
)
SELECT ip, count(*) AS hosts, count(*) FILTER (WHERE answered = 0) AS failing_hosts, sum(exchanges) AS exchanges,
    min(CASE WHEN answered = 0 THEN host END) AS example
FROM dialled
GROUP BY ip
HAVING count(*) FILTER (WHERE answered = 0) > 1
ORDER BY failing_hosts DESC, ip
LIMIT 100
