SELECT max(extract(hour FROM started_at) * 60 * 60 * 1000 * 1000), min(status - 1000), sum(status::bigint * 100000000), max(status) / 7, max(status) // 7, -max(status) % 7 FROM requests

SELECT sum(status = 200), count_if(status > 300), count_if(status = 1), sum(triples), sum(DISTINCT status), sum(triples) FILTER (status = 1), avg(status), variance(status) FROM requests

SELECT count_if(status = 200), sum(status), count(*), max(iri), median(status), mode(status), string_agg(iri, ','), list(status) FROM requests WHERE depth < 0

SELECT DISTINCT iri_count, ceil(iri_count * 0.07), floor(iri_count * 1.1 * 10), iri_count * 0.1 = 0.3, iri_count % 2.5, 0.1 + 0.2 = 0.3 FROM domains

SELECT DISTINCT iri_count, 2 * iri_count ^ 2, iri_count ** 0.5, -iri_count ^ 2, power(iri_count, -1), floor(log(iri_count * 1000)), log(2, iri_count), ln(iri_count), sqrt(iri_count), exp(-iri_count), sign(iri_count - 2), abs(2 - iri_count) FROM domains

SELECT DISTINCT iri_count, round(iri_count / 2), round(-iri_count / 8, 2), round(iri_count, -1), trunc(iri_count / 3), round((iri_count / 8)::numeric, 2), iri_count::float / 4, 'n' || iri_count + 1, iri_count << 2, iri_count & 1 FROM domains

SELECT seed_set, median(duration_ms), quantile_cont(duration_ms, 0.3), quantile_disc(duration_ms, 0.07), quantile_cont(duration_ms, [0.5, 0.99]), percentile_cont(0.9) WITHIN GROUP (ORDER BY duration_ms DESC), percentile_disc(0.9) WITHIN GROUP (ORDER BY duration_ms DESC), median(duration_ms) FILTER (WHERE status = 200), mode(outcome) FROM requests GROUP BY seed_set

SELECT median(started_at), quantile_disc(iri, 0.5), median(DISTINCT status), max(started_at) - min(started_at), epoch(max(started_at) - min(started_at)) FROM requests

SELECT seed_set, host, median(iri_count) OVER (PARTITION BY seed_partition), avg(iri_count) OVER (PARTITION BY seed_set ORDER BY host_rank ROWS BETWEEN 2 PRECEDING AND CURRENT ROW), sum(iri_count) OVER (PARTITION BY seed_set ORDER BY iri_count), sum(iri_count) OVER (PARTITION BY seed_set ORDER BY host_rank ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) FROM domains

SELECT seed_set, host, ntile(4) OVER w, percent_rank() OVER w, cume_dist() OVER w, row_number() OVER w - 3, lead(iri_count, 2, -1) OVER w, nth_value(host, 2) OVER w, count_if(iri_count > 1) OVER w, count(*) FILTER (WHERE iri_count > 2) OVER w FROM domains WINDOW w AS (PARTITION BY seed_set ORDER BY host_rank)

SELECT seed_set, arg_max(host, host_rank), min_by(host, host_rank) FILTER (WHERE iri_count < 3), first(host ORDER BY host_rank DESC), any_value(seed_set), bool_and(iri_count > 0), bool_or(iri_count > 9), corr(iri_count, host_rank), regr_slope(ln(iri_count), ln(host_rank)), geomean(iri_count) FROM domains GROUP BY seed_set

SELECT outcome, string_agg(DISTINCT status::text, ' ' ORDER BY status::text), string_agg(DISTINCT failure, ', ' ORDER BY failure DESC), list(DISTINCT status ORDER BY status), count(DISTINCT (seed_set, host)) FROM requests GROUP BY outcome

SELECT string_agg(host, ' ') FROM (SELECT host FROM domains WHERE host_rank < 9 ORDER BY host DESC) t

SELECT list(host) FROM (SELECT host FROM domains WHERE host_rank < 9 ORDER BY host DESC) t

SELECT host, row_number() OVER () FROM (SELECT DISTINCT host FROM domains ORDER BY host DESC) t

WITH sorted AS (SELECT host FROM domains ORDER BY host DESC) SELECT host FROM sorted LIMIT 3

SELECT DISTINCT started_at::text, started_at || '', concat(started_at), started_at::date, started_at::date + 1, started_at::date + INTERVAL 1 HOUR, started_at::date - DATE '2020-01-01', date_trunc('minute', started_at), date_trunc('week', started_at), time_bucket(INTERVAL '7 days', started_at), time_bucket(INTERVAL 250 MILLISECOND, started_at) FROM requests

SELECT DISTINCT epoch(started_at), epoch_ms(started_at), epoch_ms(epoch_ms(started_at)), year(started_at), hour(started_at), dayofweek(started_at), isodow(started_at), week(started_at), dayname(started_at), extract(millisecond FROM started_at), date_part('doy', started_at), strftime(started_at, '%d.%m.%Y %H:%M:%S.%g %f'), started_at AT TIME ZONE 'Asia/Tokyo' FROM requests

SELECT DISTINCT started_at + duration_ms * INTERVAL '1 millisecond', started_at + INTERVAL (duration_ms) MILLISECOND, started_at - to_milliseconds(duration_ms), started_at + INTERVAL '1 month' FROM requests

SELECT DISTINCT extract(epoch FROM span), extract(day FROM span), extract(hour FROM span), extract(second FROM span), span > INTERVAL '2 seconds', span < INTERVAL '1 day', span * 2 FROM (SELECT started_at - (SELECT min(started_at) FROM requests) AS span FROM requests) t

SELECT DISTINCT date_diff('millisecond', TIMESTAMPTZ '2020-01-31 23:59:59.5', started_at), datediff('minute', started_at, TIMESTAMPTZ '2020-01-31 23:59'), date_diff('day', DATE '2020-01-31', started_at::date), date_diff('month', DATE '2020-01-31', started_at::date), date_diff('week', DATE '2020-01-31', started_at::date) FROM requests

SELECT count(*) FILTER (WHERE started_at > '2020-01-01 12:00'), count(*) FILTER (WHERE started_at BETWEEN '2020-01-01 12:00' AND '2090-01-01'), count(*) FILTER (WHERE started_at < now() + INTERVAL '1 day'), count(*) FILTER (WHERE started_at::date <= current_date), count(*) FILTER (WHERE started_at >= '2023-11-15 03:00:00+02') FROM requests

SELECT DISTINCT regexp_extract(iri, '[0-9]+'), regexp_extract(iri, '/(x)?([a-z]+)/', 1), regexp_extract_all(host, '[aeiou]'), regexp_replace(host, '([a-z])\.', '\1$1x', 'g'), regexp_replace(host, '^www\.', ''), regexp_full_match(host, '.*org|x'), regexp_matches(host, 'ORG', 'i'), regexp_split_to_array(host, '[.-]'), host ~ '.*org', host !~ '^b.*$' FROM requests

SELECT DISTINCT string_split(host, '.')[-1], string_split(host, '')[2], len(string_split(host, '.')), len(host), split_part(host, '.', -1), left(host, -2), right(host, 3), substr(host, 0, 3), substring(host FROM 3), position('.' IN host), reverse(host), md5(host), lpad(host, 30, '-'), upper(host), trim(BOTH 'w' FROM host), starts_with(host, 'w'), contains(host, 'a'), array_to_string(string_split(host, '.'), '/') FROM domains

SELECT count(*) FILTER (WHERE failure LIKE '%!_%' ESCAPE '!'), count(*) FILTER (WHERE failure LIKE '_i%'), count(*) FILTER (WHERE title NOT ILIKE '%NOT%'), count(*) FILTER (WHERE status IS DISTINCT FROM 200 AND depth = 0), count(*) FILTER (WHERE (status = 200) IS NOT TRUE) FROM requests

SELECT DISTINCT concat(status, '-', failure), status || failure, concat_ws('/', status, failure), if(status = 200, 'ok', 'not'), ifnull(status, 0), greatest(status, redirects), status IN (200, NULL), status NOT IN (200, NULL) FROM requests

SELECT DISTINCT (status, redirects) < (404, 1), (status, redirects) = (200, 0), (status, redirects) <> (200, 0) FROM requests WHERE status + redirects > 0

SELECT count(*) FROM requests WHERE (status, redirects) IN ((200, 0), (404, 1))

SELECT count(*) FROM requests WHERE (status, redirects) NOT IN ((200, 0), (404, 1))

SELECT count(*) FROM requests WHERE (seed_set, host) IN (SELECT seed_set, host FROM domains WHERE host_rank < 5)

SELECT count(*) FROM requests WHERE status NOT IN (SELECT status FROM hops WHERE status IS NULL OR status = 404) OR redirects = 1

SELECT count(*) FROM requests WHERE NOT (status IN (SELECT status FROM hops WHERE status = 404) OR redirects = 1)

SELECT status IN (SELECT status FROM hops WHERE status = 404 OR status IS NULL) AS found, count(*) FROM requests GROUP BY 1

SELECT count(*) FILTER (WHERE host IN (SELECT host FROM domains WHERE host_rank < 5)), sum(CASE WHEN iri IN (SELECT iri FROM parses) THEN 1 ELSE 0 END) FROM requests

SELECT host, EXISTS (SELECT 1 FROM requests r WHERE r.host = d.host AND status = 200) FROM domains d

SELECT seed_set, host, (SELECT count(*) FROM requests r WHERE r.host = d.host AND status = 200), (SELECT sum(triples) FROM requests r WHERE r.host = d.host), (SELECT count(*) + 1 FROM requests r WHERE r.host = d.host AND status = 404) FROM domains d

SELECT host FROM domains d WHERE (SELECT count(*) FROM requests r WHERE r.host = d.host AND status = 200) = 0

SELECT count(*) FROM requests r WHERE duration_ms > (SELECT avg(duration_ms) FROM requests o WHERE o.host = r.host)

SELECT count(*) FROM requests r WHERE status NOT IN (SELECT h.status FROM hops h WHERE h.iri = r.iri AND h.step = 0)

SELECT count(*) FILTER (WHERE iri_count > 1) FROM domains WHERE iri_count >= ALL (SELECT iri_count FROM domains WHERE host_rank > 3) OR host_rank = ANY (SELECT 9)

SELECT d.host, t.n FROM domains d, LATERAL (SELECT count(*) AS n FROM requests r WHERE r.host = d.host AND status = 200) t

SELECT Status AS Code, COUNT(*) AS "N" FROM Requests R WHERE r."DEPTH" = 0 GROUP BY code ORDER BY n DESC, CODE

SELECT status, status, status::text, count(*), count(*) FROM requests GROUP BY status ORDER BY 1

SELECT host, iri_count * 2 AS twice, twice + 1 AS more FROM domains WHERE more > 5

SELECT seed_set, count(*) AS total, count(cdiri) AS found, round(100 * found / total, 1) AS percent FROM requests GROUP BY ALL ORDER BY ALL

SELECT DISTINCT seed_set, -host_rank AS host_rank FROM domains ORDER BY host_rank, seed_set LIMIT 5

SELECT pld, sum(ok) AS ok, sum(total) AS total FROM hosts GROUP BY pld ORDER BY sum(ok) / sum(total) DESC, sum(total), pld LIMIT 20

SELECT pld, count(*) AS n FROM requests GROUP BY pld HAVING n > 5 ORDER BY n % 7, pld

SELECT status // 100 AS status, count(*) FROM requests GROUP BY status

SELECT length(host) AS n, count(*) FROM domains GROUP BY length(host) ORDER BY length(host) DESC

SELECT seed_set, outcome, count(*), count(*) / sum(count(*)) OVER (PARTITION BY seed_set) FROM requests GROUP BY 1, 2

SELECT seed_set, outcome, grouping(seed_set), grouping(seed_set, outcome), sum(triples) FROM requests GROUP BY GROUPING SETS ((seed_set), (outcome), ())

SELECT count(*) FROM requests WHERE depth < 0 GROUP BY ROLLUP (seed_set)

SELECT seed_set, host, rank() OVER (PARTITION BY seed_set ORDER BY iri_count DESC) AS place FROM domains QUALIFY place <= 3

SELECT DISTINCT ON (seed_set) seed_set, host FROM domains ORDER BY seed_set, host_rank DESC

SELECT status, count(*) FROM (SELECT status FROM hops EXCEPT ALL SELECT status FROM requests WHERE redirects = 0) t GROUP BY status

SELECT status, count(*) FROM (SELECT status FROM hops INTERSECT ALL SELECT status FROM requests WHERE redirects = 0) t GROUP BY status

SELECT status FROM hops EXCEPT SELECT status FROM requests WHERE status <> 404 UNION SELECT 1 ORDER BY status

SELECT seed_set, host FROM domains WHERE host_rank = 1 UNION ALL BY NAME SELECT host, 1 AS one FROM domains WHERE host_rank = 2

WITH a AS (SELECT status, count(*) AS n FROM requests WHERE status < 404 GROUP BY 1), b AS (SELECT status, count(*) AS m FROM hops WHERE status > 200 GROUP BY 1) SELECT * FROM a FULL JOIN b USING (status) ORDER BY status

WITH a AS (SELECT DISTINCT status FROM requests WHERE status < 404), b AS (SELECT DISTINCT status FROM hops) SELECT status, a.status, status + 1 FROM a NATURAL RIGHT JOIN b WHERE status > 200

WITH a AS (SELECT 1 AS k), b AS (SELECT 2 AS k), c AS (SELECT 2 AS k) SELECT k, count(*) FROM a FULL JOIN b USING (k) FULL JOIN c USING (k) GROUP BY k ORDER BY k

SELECT iri, p.triples FROM requests r LEFT JOIN parses p USING (iri) WHERE r.status = 200

SELECT r.status, h.status, count(*) FROM requests r FULL JOIN hops h ON r.iri = h.iri AND h.status <> 200 GROUP BY 1, 2 ORDER BY r.status, h.status

SELECT * FROM (SELECT seed_set, host FROM domains WHERE host_rank < 3) a JOIN (SELECT seed_set, host FROM domains WHERE host_rank < 3) b ON a.host < b.host

SELECT count(*) FROM domains d ANTI JOIN (SELECT host FROM requests WHERE status = 200) r USING (host)

SELECT label, count(*) FROM (SELECT unnest(string_split(host, '.')) AS label FROM domains) t GROUP BY label

WITH RECURSIVE powers(n) AS (SELECT 1 UNION ALL SELECT n * 2 FROM powers WHERE n < 1000) SELECT n, count(host) FROM powers LEFT JOIN domains ON iri_count >= n AND iri_count < 2 * n GROUP BY n

SELECT generate_series * 2, range FROM generate_series(1, 2 + 1), range(2)

SELECT host FROM domains ORDER BY host DESC OFFSET 2 ROWS FETCH FIRST 3 ROWS ONLY

FROM domains SELECT * EXCLUDE (pld) REPLACE (iri_count / 2 AS iri_count), WHERE host_rank <= 1_0

SELECT seed_set, avg(gap), median(gap), max(gap) FROM (SELECT seed_set, epoch(started_at - lag(started_at) OVER (PARTITION BY seed_set ORDER BY started_at)) AS gap FROM requests) t GROUP BY 1

SELECT TRY_CAST(split_part(iri, '/', -1) AS BIGINT) % 3 AS k, count(*) FROM seeds GROUP BY k

SELECT avg((status = 200)::int), avg(status * 1.5), sum(0.1), stddev(status), 1 / 0, 0 / 0, NULL + 1, NULL / 2 FROM requests

SELECT * FROM seeds JOIN domains USING (host, seed_set)

SELECT * FROM (SELECT host, iri_count FROM domains) z LEFT JOIN (SELECT DISTINCT host, status FROM requests WHERE status = 404) a USING (host)

SELECT * EXCLUDE (host) FROM (SELECT host, iri_count FROM domains) NATURAL JOIN (SELECT host, ok FROM hosts)

SELECT host, count(a.host) FROM domains LEFT JOIN (SELECT host FROM requests WHERE status = 404) a USING (host) WHERE host > 'l' GROUP BY host ORDER BY host

SELECT h.status AS status FROM requests r JOIN hops h USING (iri) ORDER BY r.status, 1

SELECT count(*), count(r.iri), count(p.iri) FROM requests r FULL JOIN parses p ON r.cdiri = p.url

SELECT count(*) FROM requests a JOIN requests b ON a.iri = b.iri AND a.title IS NOT DISTINCT FROM b.title

SELECT r.iri, h.url, h.step FROM hops h JOIN requests r ON r.iri = h.iri ORDER BY r.iri, h.url, h.step

SELECT count(*) FROM (SELECT r.iri FROM hops h JOIN requests r ON r.iri = h.iri LIMIT 500)

SELECT count(*) FROM requests r WHERE EXISTS (SELECT 1 FROM hops h WHERE h.iri = r.iri AND h.status > r.status) OR NOT EXISTS (SELECT 1 FROM parses p WHERE p.iri = r.iri)

SELECT iri FROM hops EXCEPT SELECT cdiri FROM requests

SELECT iri, (SELECT url FROM hops h WHERE h.iri = r.iri ORDER BY step DESC, url LIMIT 1) FROM requests r

SELECT host, (SELECT ok FROM hosts h WHERE h.host = d.host AND h.seed_set = d.seed_set) FROM domains d

WITH sorted AS (SELECT * FROM requests ORDER BY iri DESC, seed_set) SELECT host, first(iri), last(iri), string_agg(status, '>'), median(duration_ms) FROM sorted WHERE depth = 0 GROUP BY host

WITH drawn AS (SELECT iri FROM seeds ORDER BY random() LIMIT 20) SELECT count(*) FROM (SELECT * FROM drawn EXCEPT SELECT * FROM drawn)

WITH t AS MATERIALIZED (SELECT seed_set, outcome FROM requests) SELECT seed_set, outcome, count(*) FROM t GROUP BY ROLLUP (1, 2)

SELECT DISTINCT ON (1) host, iri FROM requests ORDER BY 1, 2 DESC

SELECT count(*) FILTER (WHERE ok / answered > 1), max(ok / answered), min(ok / answered), count(*) FILTER (WHERE isfinite(ok / answered)) FROM hosts

SELECT host, avg(ok / answered) OVER w, sum(power(10, ok % 30)) OVER w, stddev(total) OVER w, -row_number() OVER w FROM hosts WINDOW w AS (ORDER BY host, seed_set ROWS 2 PRECEDING)

SELECT iri, count(*) OVER (PARTITION BY host ORDER BY started_at RANGE INTERVAL 1 SECOND PRECEDING), median(started_at) OVER (PARTITION BY host) FROM requests

SELECT DISTINCT span > INTERVAL '1 year', span BETWEEN INTERVAL '1 day' AND INTERVAL '100 years', span > '1 day', greatest(span, INTERVAL '1 day'), span + INTERVAL '1 hour', INTERVAL '1 day' > INTERVAL '25 hours', extract(hour FROM INTERVAL '36 hours') FROM (SELECT started_at - TIMESTAMPTZ '2020-01-01' AS span FROM requests)

SELECT DISTINCT hour(started_at::timestamp AT TIME ZONE 'Asia/Tokyo'), TIMESTAMP '2020-01-01 10:00:00+02', '2020-01-01 23:00:00-05'::date, time_bucket(INTERVAL '1 month', started_at), time_bucket(INTERVAL '1 week', started_at::date), last_day(started_at::date), epoch_us(started_at), strftime(started_at, '%c %Z %%f'), coalesce(started_at, '2020-01-01') FROM requests

SELECT DISTINCT round(status * 0.005, 2), round(1.005, 2), (status / 1e9)::text, status ISNULL, status = ANY([200, NULL]), TRY_CAST(status / 8 || '' AS INT), printf('%s: %d is %.1f%%', outcome, status, status / 7), format('{} {:.2f}', outcome, status / 7) FROM requests

SELECT DISTINCT sha256(host), url_decode(url_encode(host || ' é')), string_split(host, '.')[2:], list_last(string_split(host, '.')), list_sort(list_distinct([host_rank % 2, NULL, 1])), regexp_replace(host, 't', '\\'), regexp_split_to_array(host, ''), host ^@ 'w' FROM domains

SELECT outcome, string_agg(DISTINCT status, ',' ORDER BY status), weighted_avg(status, duration_ms) FROM requests GROUP BY outcome

SELECT host, string_agg(iri, ' ' ORDER BY iri), list(DISTINCT iri ORDER BY iri DESC), list(status ORDER BY iri, seed_set) FROM requests GROUP BY host

SELECT iri, count(*) OVER (PARTITION BY host), max(duration_ms) OVER (PARTITION BY seed_set, pld), rank() OVER w, dense_rank() OVER w FROM requests WINDOW w AS (PARTITION BY host ORDER BY status DESC)

SELECT iri, status FROM requests ORDER BY status DESC, iri LIMIT 60000 OFFSET 100

FROM (FROM domains WHERE host_rank < 4 UNION ALL SELECT * FROM domains WHERE host_rank = 9) WHERE trim(host) > 'a'

SELECT host, median(duration_ms), quantile_disc(status, 0.3), quantile_cont(duration_ms / 7, 0.9), median(triples) FILTER (WHERE status = 200) FROM requests GROUP BY host HAVING median(duration_ms) > 3

SELECT DISTINCT CASE WHEN status = 200 THEN 10 ELSE '2' END AS n, if(status = 200, '1.5', status / 8) FROM requests ORDER BY 1, 2

SELECT outcome, sum(0.1) = count(*) * 0.1, sum(status * 0.1) = sum(status) * 0.1 FROM requests GROUP BY outcome

SELECT 'all' AS label, 1 + 1, count(*), sum(status) FROM requests WHERE depth < 0 GROUP BY ALL

SELECT host, avg(started_at) FROM requests GROUP BY host
