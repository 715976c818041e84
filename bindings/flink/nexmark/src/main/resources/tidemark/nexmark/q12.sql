-- The bids of each bidder in each window. Nexmark's windows go by the wall clock, which would give each run
-- its own result and leave the last window unfired. These go by event time.
SELECT bidder, COUNT(*) AS total, window_start, window_end
FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND))
GROUP BY bidder, window_start, window_end
