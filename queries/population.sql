-- What would the rates be without sampling?
-- A seed counts for the sampled IRIs that it stands for, and a host for all of its IRIs. The 95% interval
-- covers the error from sampling head hosts, and nothing else. The upper bound (percent_max) is the
-- estimate if every IRI that was skipped, failed at robots.txt or lacked its JSON-LD context had reached
-- the step.
WITH alike AS (
    SELECT seed_set, weight, unweighted, answered_weight, ok_weight, parsed_weight, cdiri_weight,
        undecided_weight, parsed_max_weight, cdiri_max_weight, sum(iri_count) AS iris,
        sum(CAST(iri_count AS DOUBLE) * (iri_count - sampled_count)) AS unseen,
        max(CASE WHEN iri_count > sampled_count THEN iri_count / sampled_count ELSE 0 END) AS correction
    FROM hosts
    GROUP BY seed_set, weight, unweighted, answered_weight, ok_weight, parsed_weight, cdiri_weight,
        undecided_weight, parsed_max_weight, cdiri_max_weight
), stepped AS (
    SELECT seed_set, place, step, iris, unseen, correction, weight, unweighted,
        CASE step WHEN 'answered' THEN answered_weight WHEN 'ok' THEN ok_weight
            WHEN 'parsed' THEN parsed_weight ELSE cdiri_weight END AS k,
        CASE step WHEN 'answered' THEN answered_weight + undecided_weight WHEN 'ok' THEN ok_weight + undecided_weight
            WHEN 'parsed' THEN parsed_max_weight ELSE cdiri_max_weight END AS k_max
    FROM alike CROSS JOIN (VALUES (1, 'answered'), (2, 'ok'), (3, 'parsed'), (4, 'cdiri')) AS steps (place, step)
), ranged AS (
    -- A format 1 study does not record which seed its fragments belong to. Where that matters there is no
    -- single estimate, and the interval takes in every possibility.
    SELECT seed_set, place, step, iris, unseen, correction, weight + unweighted AS n,
        k + CASE WHEN k = weight THEN unweighted ELSE 0 END AS k_low,
        k + CASE WHEN k > 0 THEN unweighted ELSE 0 END AS k_high,
        k_max + CASE WHEN k_max > 0 THEN unweighted ELSE 0 END AS k_top
    FROM stepped
), summed AS (
    -- Three successes and three failures are added to each host's variance, so that the interval holds
    -- for rare events too. Agresti and Coull add two, but also move the centre. The continuity correction is
    -- the most IRIs that one sampled IRI stands for.
    SELECT seed_set, place, step, sum(iris) AS iris, sum(k_high - k_low) AS uncertain,
        sum(iris * (k_low / n)) AS fewest, sum(iris * (k_high / n)) AS most, sum(iris * (k_top / n)) AS upper_bound,
        1.96 * sqrt(sum(unseen * ((k_high + 3) / (n + 6)) * ((n - k_low + 3) / (n + 6)) / n)) + max(correction) AS margin
    FROM ranged
    GROUP BY seed_set, place, step
)
SELECT seed_set, step, iris AS total, CASE WHEN uncertain = 0 THEN round(most / iris * 100, 6) END AS percent,
    round(greatest((fewest - margin) / iris * 100, 0), 6) AS low,
    round(least((most + margin) / iris * 100, 100), 6) AS high,
    round(upper_bound / iris * 100, 6) AS percent_max
FROM summed
ORDER BY seed_set, place
