-- One row per seed set and host with at least one seed IRI in requests.
SELECT d.seed_set, d.seed_partition, d.host, d.pld, r.tld, d.host_rank, d.iri_count, d.sampled_count,
    r.total, r.answered, r.ok, r.parsed, r.cdiri, r.skipped, r.undecided, r.parsed_max, r.cdiri_max,
    r.working, r.rotten, r.rotten_min, r.robots_hidden,
    r.weight, r.answered_weight, r.ok_weight, r.parsed_weight, r.cdiri_weight,
    r.undecided_weight, r.parsed_max_weight, r.cdiri_max_weight, r.rotten_weight,
    CASE WHEN r.weighted < r.total THEN d.sampled_count - d.seed_count ELSE 0 END AS unweighted
FROM domains d JOIN (
    SELECT seed_set, host, max(tld) AS tld, count(*) AS total, count(status) AS answered,
        count(*) FILTER (WHERE status = 200) AS ok,
        count(*) FILTER (WHERE triples > 0) AS parsed,
        count(cdiri_rule) AS cdiri,
        count(*) FILTER (WHERE outcome = 'skipped') AS skipped,
        count(*) FILTER (WHERE is_undecided) AS undecided,
        count(*) FILTER (WHERE triples > 0 OR is_undecided OR lacks_context) AS parsed_max,
        count(*) FILTER (WHERE cdiri_rule IS NOT NULL OR is_undecided OR lacks_context) AS cdiri_max,
        count(*) FILTER (WHERE verdict IN ('alive', 'moved')) AS working,
        count(*) FILTER (WHERE is_rotten) AS rotten,
        count(*) FILTER (WHERE is_rotten AND NOT is_undecided) AS rotten_min,
        count(*) FILTER (WHERE is_hidden) AS robots_hidden,
        count(weight) AS weighted, sum(w) AS weight,
        sum(CASE WHEN status IS NOT NULL THEN w ELSE 0 END) AS answered_weight,
        sum(CASE WHEN status = 200 THEN w ELSE 0 END) AS ok_weight,
        sum(CASE WHEN triples > 0 THEN w ELSE 0 END) AS parsed_weight,
        sum(CASE WHEN cdiri_rule IS NOT NULL THEN w ELSE 0 END) AS cdiri_weight,
        sum(CASE WHEN is_undecided THEN w ELSE 0 END) AS undecided_weight,
        sum(CASE WHEN triples > 0 OR is_undecided OR lacks_context THEN w ELSE 0 END) AS parsed_max_weight,
        sum(CASE WHEN cdiri_rule IS NOT NULL OR is_undecided OR lacks_context THEN w ELSE 0 END) AS cdiri_max_weight,
        sum(CASE WHEN is_rotten THEN w ELSE 0 END) AS rotten_weight
    FROM (
        SELECT q.seed_set, q.host, q.tld, q.status, q.triples, q.cdiri_rule, q.outcome, q.verdict, q.weight,
            coalesce(q.weight, 1) AS w,
            q.verdict IN ('soft_404', 'parked', 'gone', 'broken') AS is_rotten,
            q.status = 200 AND p.iri IS NOT NULL AS lacks_context,
            q.status IS NULL AND (q.phase = 'robots' OR q.failure = 'robots_server_error'
                OR q.exception_class = 'Robots') AS is_hidden,
            coalesce(q.status IS NULL AND (q.outcome = 'skipped' OR q.phase = 'robots'
                OR q.failure = 'robots_server_error' OR (q.phase IS NULL
                AND q.failure IN ('timeout', 'connection_closed', 'http_malformed', 'bad_encoding'))), false) AS is_undecided
        FROM requests q
        LEFT JOIN (SELECT DISTINCT iri FROM parses WHERE result = 'context_unavailable') p ON q.iri = p.iri
        WHERE q.depth = 0
    ) marked
    GROUP BY seed_set, host
) r ON d.seed_set = r.seed_set AND d.host = r.host
